#include "harness/injection/fit.h"

namespace sandproof {

std::optional<Scenario> fit_to_backend(const Scenario& /*written*/, const Offer& /*offer*/,
                                       Boundary /*boundary*/) {
  return std::nullopt;
}

}  // namespace sandproof
