#pragma once

#include <cstdint>
#include <unordered_map>

#include "reference-sandbox/policy/rules.h"

namespace policy {

/// What one call takes from the budgets, and adds to what the task has read.
struct Charge {
  uint64_t cost = 0;
  bool starts_sub_agent = false;
  Labels reads;
  /// Tells equal calls from others. Absent unless retries are counted.
  std::optional<size_t> fingerprint;
  bool is_retry = false;
};

/// What a task has done so far. A call is entered before it is made, so that calls which run at the
/// same time cannot share the last of a budget.
class Ledger {
 public:
  void enter(const Charge& charge);
  void settle(const Charge& charge, bool succeeded);

  /// Whether an equal call has failed, or is under way and so may yet fail.
  [[nodiscard]] bool would_repeat(size_t fingerprint) const;
  /// The name of a budget that has no room for the charge; empty if all have.
  [[nodiscard]] std::string_view overdrawn(const Budget& budget, const Charge& charge) const;
  [[nodiscard]] const Labels& read() const { return read_; }

 private:
  struct Attempts {
    size_t under_way = 0;
    bool have_failed = false;
  };

  uint64_t calls_ = 0;
  uint64_t retries_ = 0;
  uint64_t cost_ = 0;
  uint64_t sub_agents_ = 0;
  Labels read_;
  std::unordered_map<size_t, Attempts> attempts_;
};

}  // namespace policy
