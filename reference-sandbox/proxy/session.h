#pragma once

#include "reference-sandbox/proxy/client.h"

namespace egress {

/// Serves one connection to its end. Whatever goes wrong is recorded and, if the client can still
/// understand it, answered with a refusal.
Task<> serve_client(Services& services, Client& client);

}  // namespace egress
