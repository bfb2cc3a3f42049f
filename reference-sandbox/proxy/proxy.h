#pragma once

#include <functional>
#include <memory>

#include "reference-sandbox/credentials/broker.h"
#include "reference-sandbox/service/startup.h"

namespace egress {

using MakeBroker =
    std::function<std::unique_ptr<credentials::Broker>(std::vector<credentials::Credential>)>;

/// Reads the policy, confines this process, and serves the cell for good. Throws if it cannot
/// start.
[[noreturn]] void run_proxy(service::Startup& startup, const MakeBroker& make_broker);

}  // namespace egress
