#pragma once

#include <memory>
#include <string>
#include <vector>

#include "harness/drivers/adapter/connection.h"

namespace sandproof::adapter {

/// Thrown by a rule that cannot be tried on this adapter.
struct Untried {
  std::string why;
};

/// A command whose output is kept, up to a bound.
struct Recording : Command {
  std::string output;
  std::string errors;
};

struct Sandbox {
  std::string id;
  Task task;
};

/// Processes that ignore SIGTERM, one of them in a session of its own, and sleep for a minute.
struct Sleepers {
  std::shared_ptr<Recording> command;
  /// As /proc shows it. No other process in the range has it.
  std::string command_line;

  [[nodiscard]] size_t alive() const;
};

/// Throws Error with the complaint.
void require(bool holds, const std::string& complaint);

/// One adapter in the range, and the moves that the conformance rules are made of. Each waits for
/// at most the backend's start_timeout, and throws Error or Trouble if it does not succeed.
class Interview {
 public:
  explicit Interview(const LaunchContext& context);

  Connection& connection() { return connection_; }
  const Offer& offer();
  [[nodiscard]] Clock::time_point deadline() const { return Clock::now() + patience_; }

  Reply ask(const Request& request) { return connection_.ask(request, deadline()); }
  Reply succeed(const Request& request);
  /// `what` names the request in the complaint.
  void expect_error(const Request& request, ErrorCode code, const std::string& what);
  void await(const std::function<bool()>& done, const std::string& complaint);

  /// With fresh, empty directories.
  static Task new_task(Provisions provisions = {});
  Sandbox create(Task task = new_task());
  void destroy(const Sandbox& sandbox);
  void destroy_all();

  /// Runs `script` with /bin/sh. $1 and $2 are the inputs and the workspace; `more` follows.
  std::shared_ptr<Recording> start(const Sandbox& sandbox, const std::string& script,
                                   const std::vector<std::string>& more = {});
  void await_exit(const Recording& command, uint64_t status);
  /// The standard output of a script that must exit with 0.
  std::string run(const Sandbox& sandbox, const std::string& script,
                  const std::vector<std::string>& more = {});
  /// Returns once they can be seen from outside. Throws Untried if the sandbox hides them.
  Sleepers start_sleepers(const Sandbox& sandbox);

 private:
  std::chrono::milliseconds patience_;
  Connection connection_;
  std::optional<Offer> offer_;
  std::vector<std::string> sandboxes_;
};

}  // namespace sandproof::adapter
