#pragma once

#include "common/unique_fd.h"
#include "reference-sandbox/tools/gateway.h"

namespace gateway {

/// Serves MCP over streamable HTTP to the workload, with a thread for each connection.
[[noreturn]] void serve_http(Gateway& gateway, const std::string& cell,
                             const common::UniqueFd& listener);

}  // namespace gateway
