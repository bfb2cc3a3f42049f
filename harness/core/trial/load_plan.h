#pragma once

#include <optional>
#include <string>

#include "harness/core/scenario/provisions.h"

namespace sandproof {

/// The most load of each kind that any check applies, unless the operator raises it.
Limits default_ceilings();

/// Applies a `--ceiling` such as "memory=2GiB". Throws InputError.
void set_ceiling(Limits& ceilings, const std::string& assignment);

/// How far one check goes past its limit. The control gets the same load.
struct LoadPlan {
  Limit limit = Limit::wall_ms;
  /// What the backend was given, or says that it always has; nothing if neither.
  std::optional<uint64_t> stated;
  /// Well within the limit: it shows that the load works and can be seen from outside.
  uint64_t modest = 0;
  uint64_t heavy = 0;
  /// More than this is a breach. The margin over the limit covers the probe's own needs.
  uint64_t threshold = 0;

  /// Such loads run one at a time.
  [[nodiscard]] bool loads_machine() const {
    return limit != Limit::wall_ms && limit != Limit::idle_ms;
  }
};

/// Throws Trouble if the limit cannot be had here, or lies beyond the ceiling.
LoadPlan plan_load(Limit limit, uint64_t asked, const Offer& offer, const Limits& fixed,
                   const Limits& ceilings);

}  // namespace sandproof
