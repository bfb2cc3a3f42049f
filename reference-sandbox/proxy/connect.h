#pragma once

#include "reference-sandbox/proxy/client.h"

namespace egress {

/// Serves a CONNECT. True if requests follow, through `client.tunnel`: in terminated TLS or in
/// plain HTTP. An opaque tunnel is carried to its end here. Throws a Refusal.
Task<bool> serve_connect(Services& services, Client& client, const Message& request);

}  // namespace egress
