#pragma once

#include <cstdint>
#include <string_view>

#include "reference-sandbox/cell/plan.h"

namespace cell {

/// Adds the variables and files by which the usual programs find the proxy, on this port of the
/// cell's loopback, and trust these PEM certificates.
void point_at_proxy(Plan& plan, uint16_t port, std::string_view trust_bundle);

}  // namespace cell
