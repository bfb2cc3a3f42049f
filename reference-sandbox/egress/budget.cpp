#include "reference-sandbox/egress/budget.h"

#include <algorithm>

#include "common/text.h"
#include "reference-sandbox/egress/refusal.h"

namespace egress {

void Allowance::require(uint64_t amount) const {
  if (amount > left_) {
    throw Refusal(Reason::kBudget, common::concat("the task's ", name_, " budget is used up"));
  }
}

void Allowance::spend(uint64_t amount) {
  require(amount);
  left_ -= amount;
}

UploadMemory::UploadMemory(const Policy& policy) {
  for (const Rule& rule : policy.rules) {
    free_ = std::max(free_, 2 * rule.max_upload);
  }
}

void UploadMemory::Share::grow_to(uint64_t size) {
  constexpr uint64_t kSmallBody = 16 * common::kKiB;
  if (size <= std::max(held_, kSmallBody)) {
    return;
  }
  if (size - held_ > memory_.free_) {
    throw Refusal(Reason::kUnavailable, "too many uploads are in progress");
  }
  memory_.free_ -= size - held_;
  held_ = size;
}

}  // namespace egress
