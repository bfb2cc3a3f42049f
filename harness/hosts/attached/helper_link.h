#pragma once

#include "harness/core/system/child_process.h"
#include "harness/core/trial/plan.h"

namespace sandproof {

/// The operator's own variables, for the operator's own command.
std::map<std::string, std::string> operator_environment();

/// How to run a line of shell on the host that the operator's command leads to.
ChildSetup through_host_command(const AttachedSettings& settings, const std::string& shell_line);

/// A private directory on a host, and the host helper there (probes/host_helper.h), which removes
/// it when this object or the whole harness is gone. Calls block, and throw Error.
class HelperLink {
 public:
  /// On this machine, below `parent`.
  HelperLink(const std::string& tag, const std::filesystem::path& parent);
  /// On the host that the operator's command leads to.
  HelperLink(const std::string& tag, const AttachedSettings& settings);
  HelperLink(const HelperLink&) = delete;
  HelperLink& operator=(const HelperLink&) = delete;
  ~HelperLink();

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  /// The probe, as a program of that host.
  [[nodiscard]] const std::filesystem::path& program() const { return program_; }
  /// The detail of its answer.
  std::string ask(const std::string& action, const probe::Arguments& arguments = {});

 private:
  /// The others delegate to it, so that the destructor runs if they throw.
  HelperLink() = default;

  void start(const ChildSetup& setup);
  /// The next line that `is_awaited`; a login may print others.
  std::string await_line(const std::function<bool(const std::string&)>& is_awaited);

  /// Its own, since witnesses ask from within the trial's.
  EventLoop loop_;
  std::filesystem::path directory_;
  std::filesystem::path program_;
  std::string printed_;
  std::string complaints_;
  std::optional<ChildProcess> process_;
};

}  // namespace sandproof
