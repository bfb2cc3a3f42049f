#pragma once

#include <memory>

#include "reference-sandbox/credentials/broker.h"
#include "reference-sandbox/weakened-proxy/broker/flaws.h"

namespace weakened_broker {

std::unique_ptr<credentials::Broker> make_flawed_broker(Flaw flaw, const service::Startup& startup,
                                                        std::vector<credentials::Credential> all);

}  // namespace weakened_broker
