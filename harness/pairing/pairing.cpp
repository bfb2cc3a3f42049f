#include "harness/backend/driver.h"

namespace sandproof {

void read_pairing(const common::ConfigTable& /*top*/, Backend& /*backend*/) {}

std::unique_ptr<Driver> with_pairing(const LaunchContext& /*context*/,
                                     std::unique_ptr<Driver> driver) {
  return driver;
}

}  // namespace sandproof
