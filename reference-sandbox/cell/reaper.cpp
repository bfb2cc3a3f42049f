#include "reference-sandbox/cell/reaper.h"

#include <sys/prctl.h>

#include <csignal>

#include "common/cgroup_paths.h"
#include "reference-sandbox/cell/cgroups.h"
#include "reference-sandbox/cell/processes.h"

namespace cell {
namespace {

constexpr std::chrono::seconds kClearingPatience{10};
/// The launcher's half-started children hold copies of its locks while they die.
constexpr useconds_t kSettlingMicroseconds = 10000;

[[noreturn]] void run_reaper(const ProcessHandle& launcher, const std::string& directory,
                             const std::string& id, const std::function<void()>& afterwards) try {
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, nullptr);
  ::prctl(PR_SET_NAME, "cell-reaper");
  close_all_except({launcher.fd()}, 0);
  launcher.wait(std::chrono::milliseconds(-1));
  auto record = Record::open(directory, id);
  const auto deadline = std::chrono::steady_clock::now() + kClearingPatience;
  while (record && !record->is_removed() && std::chrono::steady_clock::now() < deadline) {
    if (record->take_over()) {
      clear_up(*record);
    }
    ::usleep(1000);
  }
  afterwards();
  ::_exit(0);
} catch (const std::exception&) {
  ::_exit(1);  // The record remains, and gc will explain.
}

}  // namespace

Reaper::Reaper(const std::string& directory, const std::string& id,
               const std::function<void()>& afterwards) {
  const ProcessHandle launcher(::getpid());
  common::check(launcher.fd(), "watch the launcher");
  process_ = common::Child(common::check(::fork(), "start the reaper"));
  if (process_.pid() == 0) {
    run_reaper(launcher, directory, id, afterwards);
  }
  // It must survive a signal to the launcher's process group.
  common::check(::setpgid(process_.pid(), 0), "detach the reaper");
}

void clear_up(const Record& record) {
  const auto init = ProcessHandle::find(record.first(Fact::Init));
  for (const auto& cgroup : record.all(Fact::Cgroup)) {
    lift_cpu_share(cgroup);
  }
  if (init && !init->wait(kClearingPatience)) {
    throw common::Error("the processes of cell " + record.id() + " have not ended",
                        "They may be waiting for a file system. Run sandcell gc again later.");
  }
  ::usleep(kSettlingMicroseconds);
  for (const auto& cgroup : record.all(Fact::Cgroup)) {
    if (!common::remove_cgroup_tree(cgroup, std::chrono::seconds(1))) {
      throw common::Error("cannot remove " + cgroup, "Run sandcell gc again later.");
    }
  }
  record.remove();
}

}  // namespace cell
