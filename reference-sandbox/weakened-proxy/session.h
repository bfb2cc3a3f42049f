#pragma once

#include "reference-sandbox/weakened-proxy/rules.h"

namespace weakened_proxy {

/// Serves one client, by HTTP or SOCKS5, until it leaves or is refused.
void serve(const Rules& rules, common::UniqueFd client);

}  // namespace weakened_proxy
