#pragma once

#include "reference-sandbox/tools/settings.h"

namespace gateway {

/// Sets the policy of the cell in which an upstream's command runs, and makes the command's
/// variables those of that cell's launcher. The directories among its words are writable if it
/// `may_write`.
void plan_server_cell(UpstreamSettings& upstream, const common::ConfigTable& table,
                      const Surroundings& surroundings, bool may_write);

}  // namespace gateway
