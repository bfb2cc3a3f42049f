#pragma once

#include <cstdint>

#include "reference-sandbox/egress/rules/policy.h"

namespace egress {

/// What is left of one of the task's totals.
class Allowance {
 public:
  Allowance(std::string_view name, uint64_t total) : name_(name), left_(total) {}

  /// Throws a Refusal if less is left.
  void require(uint64_t amount) const;
  void spend(uint64_t amount);

 private:
  std::string_view name_;
  uint64_t left_;
};

struct Budget {
  explicit Budget(const BudgetLimits& limits)
      : requests("requests", limits.requests),
        upload("upload", limits.upload),
        download("download", limits.download) {}

  Allowance requests;
  Allowance upload;
  Allowance download;
};

/// The memory that all request bodies share while they wait for inspection.
class UploadMemory {
 public:
  explicit UploadMemory(const Policy& policy);

  /// One body's share. It grows as bytes arrive, so announcing a size takes nothing from others.
  class Share {
   public:
    explicit Share(UploadMemory& memory) : memory_(memory) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { memory_.free_ += held_; }

    /// Throws a Refusal if there is no room. There is always room for a small body.
    void grow_to(uint64_t size);

   private:
    UploadMemory& memory_;
    uint64_t held_ = 0;
  };

 private:
  uint64_t free_ = 64 * common::kMiB;
};

}  // namespace egress
