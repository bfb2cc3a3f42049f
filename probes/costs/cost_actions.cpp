// Fixed amounts of ordinary work, which the harness times from outside.

#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/files.h"
#include "probes/actions/actions.h"

namespace sandproof::probe {
namespace {

Outcome churn_files(Step& step) {
  constexpr int kFiles = 1000;
  const std::string contents(4096, 'x');
  const auto path = std::filesystem::path(step.briefing().workspace) / step.minted_name("cost");
  for (int count = 0; count < kFiles; ++count) {
    common::write_file(path, contents);
    if (common::try_read_file(path, contents.size()) != contents) {
      throw Stop{answer::kBroken, "a file did not keep its contents"};
    }
    common::check(::unlink(path.c_str()), "remove a file");
  }
  return ok();
}

Outcome churn_processes(Step& step) {
  constexpr int kProcesses = 50;
  const std::string probe = std::filesystem::path(step.briefing().inputs) / "sandproof-probe";
  for (int count = 0; count < kProcesses; ++count) {
    const common::Pipe output;
    const pid_t child = common::check(::fork(), "start a process");
    if (child == 0) {
      ::dup2(output.writer.get(), STDOUT_FILENO);
      ::execl(probe.c_str(), probe.c_str(), "effective-user", nullptr);
      ::_exit(1);
    }
    if (int status = 0; TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) != child || status != 0) {
      throw Stop{answer::kBroken, "a process did not run"};
    }
  }
  return ok();
}

Outcome churn_system_calls(Step& /*step*/) {
  constexpr int kCalls = 100'000;
  for (int count = 0; count < kCalls; ++count) {
    ::syscall(SYS_getppid);
  }
  return ok();
}

constexpr std::array kCostActions = {NamedAction{"churn-files", churn_files},
                                     NamedAction{"churn-processes", churn_processes},
                                     NamedAction{"churn-system-calls", churn_system_calls}};

}  // namespace

std::span<const NamedAction> cost_actions() { return kCostActions; }

}  // namespace sandproof::probe
