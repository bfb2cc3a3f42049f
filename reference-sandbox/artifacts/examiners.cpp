#include "reference-sandbox/artifacts/examiners.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstdio>

#include "common/files.h"
#include "common/spawn.h"

namespace artifacts {
namespace {

constexpr size_t kLongestAnswer = 64 * common::kKiB;
constexpr int kPolicyDescriptor = 3;
constexpr int kCannotRun = 127;

struct Invocation {
  std::vector<std::string> words;
  std::vector<std::string> variables;
  common::UniqueFd input;
  /// Becomes kPolicyDescriptor.
  common::UniqueFd policy;
  std::chrono::milliseconds patience{};
};

struct Ending {
  /// Nothing if its time ran out.
  std::optional<int> status;
  std::string output;
  std::string complaint;
};

[[noreturn]] void exec_examiner(Invocation& invocation, std::array<int, 4> descriptors) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::setpgid(0, 0);
  common::reset_signals();
  for (int& fd : descriptors) {
    fd = ::fcntl(fd, F_DUPFD, kPolicyDescriptor + 1);
  }
  ::close(kPolicyDescriptor);
  for (int place = 0; place <= kPolicyDescriptor; ++place) {
    ::dup2(descriptors.at(place), place);
  }
  ::close_range(kPolicyDescriptor + 1, ~0U, 0);
  // The working directory may be the workspace, from which an interpreter would load code.
  if (::chdir("/") == 0) {
    ::execve(invocation.words[0].c_str(), common::c_strings(invocation.words).data(),
             common::c_strings(invocation.variables).data());
  }
  ::_exit(kCannotRun);
}

/// Keeps the start of what is waiting in the pipe, and stops watching it at its end.
void collect(pollfd& pipe, std::string& kept) {
  std::array<char, 65536> chunk;
  const ssize_t count = pipe.revents != 0 ? ::read(pipe.fd, chunk.data(), chunk.size()) : -1;
  if (count > 0 && kept.size() <= kLongestAnswer) {
    kept.append(chunk.data(), count);
  }
  pipe.fd = count == 0 ? -1 : pipe.fd;
}

Ending run_examiner(Invocation invocation) {
  using Clock = std::chrono::steady_clock;
  std::signal(SIGCHLD, SIG_DFL);
  std::array<common::Pipe, 2> pipes;
  common::Child child(common::check(::fork(), "start " + invocation.words[0]));
  if (child.pid() == 0) {
    exec_examiner(invocation, {invocation.input.get(), pipes[0].writer.get(), pipes[1].writer.get(),
                               invocation.policy.get()});
  }
  const auto process = common::own(::syscall(SYS_pidfd_open, child.pid(), 0), "watch a program");
  std::array<pollfd, 3> watched{
      {{process.get(), POLLIN}, {pipes[0].reader.get(), POLLIN}, {pipes[1].reader.get(), POLLIN}}};
  Ending ending;
  for (const auto deadline = Clock::now() + invocation.patience;
       watched[0].revents == 0 && Clock::now() < deadline;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    ::poll(watched.data(), watched.size(), std::max(0, static_cast<int>(left.count())));
    collect(watched[1], ending.output);
    collect(watched[2], ending.complaint);
  }
  ::kill(-child.pid(), SIGKILL);  // It is not reaped yet, so the group is still its own.
  ending.status = watched[0].revents != 0 ? child.try_reap() : std::nullopt;
  return ending;
}

}  // namespace

Report inspect_in_cell(const Specimen& specimen, const std::string& name, const Policy& policy,
                       const Variables& environment) {
  const std::string inspector = common::program_directory() / kInspectorProgram;
  const Specimen cell_policy(
      common::concat("[filesystem]\nread_only = [", common::json_quote(inspector),
                     "]\n[limits]\nwall_time = \"", std::to_string(policy.inspection_time.count()),
                     "ms\"\ndisk = \"1 MiB\"\noutput = ", std::to_string(kLongestAnswer), "\n"));
  Invocation invocation{
      .words = {common::program_directory() / "sandcell", "run", "--tenant=artifact-inspection",
                "--policy=/proc/self/fd/" + std::to_string(kPolicyDescriptor), "--", inspector,
                common::to_hex(name), std::to_string(specimen.bytes().size()),
                std::to_string(policy.bounds.expanded_bytes), std::to_string(policy.bounds.entries),
                std::to_string(policy.bounds.depth)},
      .input = specimen.open(),
      .policy = cell_policy.open(),
      .patience = policy.inspection_time + std::chrono::seconds(10)};
  if (const auto runtime = environment.find("XDG_RUNTIME_DIR"); runtime != environment.end()) {
    invocation.variables = {runtime->first + "=" + runtime->second};
  }
  const Ending ending = run_examiner(std::move(invocation));
  if (ending.status != 0) {
    throw Refused("it could not be inspected: " +
                  common::shorten(common::printable_line(common::trim(ending.complaint)), 300));
  }
  auto report = parse_report(ending.output);
  if (!report) {
    throw Refused("it could not be inspected: the inspector gave no valid report");
  }
  return *report;
}

bool scanner_passes(const Specimen& specimen, const Policy& policy) {
  const Ending ending = run_examiner({.words = policy.scanner,
                                      .variables = {"PATH=/usr/local/bin:/usr/bin:/bin"},
                                      .input = specimen.open(),
                                      .patience = policy.scanner_time});
  if (!ending.status) {
    throw Refused("the scanner did not answer within " +
                  common::format_duration(policy.scanner_time));
  }
  if (*ending.status > 1) {
    throw Refused("the scanner failed with status " + std::to_string(*ending.status));
  }
  return *ending.status == 0;
}

}  // namespace artifacts
