#pragma once

#include <mutex>
#include <set>
#include <string>

#include "common/unique_fd.h"

namespace service {

/// What `sandcell why` lists. After the launcher's heading, each refusal is a line of JSON with
/// "what", "why" and "remedy". It is advice and no evidence, so nothing fails for want of it.
class RefusalLog {
 public:
  explicit RefusalLog(common::UniqueFd file) : file_(std::move(file)) {}

  /// Notes each of the first thousand different ones. `remedy` is lines for the policy, or
  /// comments, or empty. None of the three may hold a secret. Safe to use from several threads.
  void note(std::string_view what, std::string_view why, std::string_view remedy);

 private:
  common::UniqueFd file_;
  std::mutex mutex_;
  std::set<size_t> noted_;
};

}  // namespace service
