#pragma once

#include "reference-sandbox/proxy/response.h"

namespace egress {

/// Passes whole messages both ways, through the screening, until one side ends or nothing moves for
/// the idle time. Throws a Refusal.
Task<> relay_websocket(Services& services, Client& client, Stream& upstream,
                       const Screening& screening);

}  // namespace egress
