#include "harness/backend/driver.h"

namespace sandproof {

std::unique_ptr<Driver> make_adapter_driver(const LaunchContext& /*context*/) {
  throw common::Error("no adapter driver");
}

}  // namespace sandproof
