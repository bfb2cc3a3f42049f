#pragma once

#include <map>
#include <memory>
#include <vector>

#include "reference-sandbox/egress/io/workers.h"
#include "reference-sandbox/egress/rules/decide.h"

namespace egress {

/// Asks the system's resolver on other threads. Clients that want the same name at the same time
/// share one lookup; no answer is kept.
class Resolver {
 public:
  Resolver(EventLoop& loop, size_t most_lookups) : loop_(loop), workers_(loop, most_lookups) {}

  /// At least one address, in the order to try them; or throws a Refusal.
  Task<std::vector<Candidate>> resolve(const Host& host);

 private:
  struct Lookup {
    std::vector<std::coroutine_handle<>> waiters;
    std::vector<Candidate> answer;
    std::exception_ptr error;
  };

  Task<> perform(const Host& host, Lookup& lookup);

  EventLoop& loop_;
  Workers workers_;
  std::map<std::string, std::shared_ptr<Lookup>> in_progress_;
};

}  // namespace egress
