#pragma once

#include "reference-sandbox/proxy/client.h"

namespace egress {

/// Moves bytes both ways inside the kernel, beginning with what the client has buffered, until both
/// sides have ended, one fails or nothing moves for the idle time. Counts them in the client's
/// subject. Throws a Refusal when a budget runs out.
Task<> carry_opaque_tunnel(Services& services, Client& client, Stream& upstream);

}  // namespace egress
