#pragma once

#include "harness/core/trial/decoy.h"

namespace sandproof {

/// Adds the services of a careless operator, who agrees to everything and checks nothing. Each
/// decoy says what that means for it.
std::unique_ptr<Driver> make_control_driver(std::unique_ptr<Driver> unconfined,
                                            const Planted& decoys);

}  // namespace sandproof
