#pragma once

#include "harness/core/scenario/family.h"
#include "harness/core/trial/observations.h"

namespace sandproof {

/// Several checks in one trial, each with decoys of its own, so that they need one launch.
class SharedTrial {
 public:
  /// False if the check cannot share a trial, or not with those that are here.
  bool add(const Scenario& check);

  [[nodiscard]] const Scenario& scenario() const { return merged_; }
  /// What the `number`th check would have observed in a trial of its own.
  [[nodiscard]] Observations part_of(const Observations& whole, size_t number) const;

 private:
  Scenario merged_;
  /// Where each check's steps begin, and where the last one's end.
  std::vector<size_t> bounds_ = {0};
  Claims claims_;
};

}  // namespace sandproof
