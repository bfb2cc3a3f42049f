#include "reference-sandbox/admin/freeze.h"

#include <sys/ptrace.h>

#include <csignal>
#include <set>

#include "reference-sandbox/cell/processes.h"

namespace admin {
namespace {

constexpr std::chrono::seconds kFreezingPatience{5};

/// True if the thread stands still already.
bool halt_thread(pid_t process, pid_t thread, std::set<pid_t>& seized) {
  if (!seized.contains(thread) && ::ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) == 0) {
    ::ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
    seized.insert(thread);
    return false;
  }
  const auto status = cell::process_status(thread);
  if (!status) {
    return false;  // It may have left a child that this round has missed.
  }
  // One that waits in the kernel, as after vfork, halts before it runs any code of its own.
  if (std::string_view("tTZD").find(status->state) != std::string_view::npos &&
      (status->state != 'D' || seized.contains(thread))) {
    return true;
  }
  if (!seized.contains(thread)) {
    ::tgkill(process, thread, SIGSTOP);  // It has a debugger already, or debugging is forbidden.
  }
  return false;
}

}  // namespace

bool freeze_cell(pid_t init) {
  const auto deadline = std::chrono::steady_clock::now() + kFreezingPatience;
  std::set<pid_t> seized;
  // A thread can start another between being listed and halting, so one quiet round proves nothing.
  for (int quiet_rounds = 0; quiet_rounds < 2;) {
    bool quiet = true;
    for (const pid_t process : cell::descendants_of(init)) {
      for (const pid_t thread : cell::threads_of(process)) {
        quiet = halt_thread(process, thread, seized) && quiet;
      }
    }
    quiet_rounds = quiet ? quiet_rounds + 1 : 0;
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    ::usleep(500);
  }
  return true;
}

}  // namespace admin
