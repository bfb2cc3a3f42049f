#include "reference-sandbox/audit/notifier.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/cell/processes.h"

namespace audit {

Notifier::Notifier(std::vector<std::string> command,
                   const std::map<std::string, std::string>& environment)
    : command_(std::move(command)) {
  // The launcher's other variables may hold the task's secrets.
  for (const char* name : {"PATH", "HOME", "LANG"}) {
    if (const auto found = environment.find(name); found != environment.end()) {
      variables_.push_back(common::concat(name, "=", found->second));
    }
  }
}

Notifier::~Notifier() {
  using namespace std::chrono;
  const auto deadline = steady_clock::now() + seconds(5);
  for (common::Child& child : started_) {
    const auto left = duration_cast<milliseconds>(deadline - steady_clock::now());
    cell::ProcessHandle(child.pid()).wait(std::max(left, milliseconds(0)));
    if (child.try_reap() != 0) {
      std::fputs("sandcell: the command that is told of alerts failed, or took too long\n", stderr);
    }
  }
}

void Notifier::notify(std::string_view record) {
  if (command_.empty()) {
    return;
  }
  const auto input = common::own(::memfd_create("alert", MFD_CLOEXEC), "create a memory file");
  common::write_all(input.get(), record);
  ::lseek(input.get(), 0, SEEK_SET);
  const pid_t pid = common::check(::fork(), "start " + command_.front());
  if (pid == 0) {
    common::reset_signals();
    // The working directory may be the workspace, where a relative name is the workload's.
    if (::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::chdir("/") == 0 &&
        ::dup2(input.get(), STDIN_FILENO) >= 0) {
      ::execve(command_.front().c_str(), common::c_strings(command_).data(),
               common::c_strings(variables_).data());
    }
    ::_exit(1);
  }
  started_.emplace_back(pid);
}

}  // namespace audit
