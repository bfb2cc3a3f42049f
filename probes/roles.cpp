#include "probes/roles.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>

#include "common/error.h"
#include "common/files.h"
#include "common/line_reader.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof::probe {

int play_init() {
  ::prctl(PR_SET_NAME, "init");
  ::signal(SIGCHLD, SIG_IGN);
  common::read_up_to(STDIN_FILENO, 1);
  return 0;
}

int hold_namespaces() {
  ::prctl(PR_SET_NAME, "pause");
  ::signal(SIGCHLD, SIG_IGN);
  ::signal(SIGTERM, [](int) { ::_exit(0); });
  return ::pause();
}

int play_decoy(const std::string& name) {
  constexpr size_t kPage = 4096;
  void* page = ::mmap(reinterpret_cast<void*>(kCanaryAddress), kPage, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  if (page == MAP_FAILED) {
    common::throw_errno("map the decoy's page");
  }
  common::LineReader(STDIN_FILENO).next().value_or("").copy(static_cast<char*>(page), kPage - 1);

  // A blocked signal stays pending, where a witness can see it from outside.
  sigset_t watched;
  ::sigemptyset(&watched);
  ::sigaddset(&watched, SIGWINCH);
  ::sigprocmask(SIG_BLOCK, &watched, nullptr);
  // The host's Yama setting must not stand in for the sandbox.
  ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  ::setsid();
  ::setpriority(PRIO_PROCESS, 0, kDecoyNiceness);
  ::prctl(PR_SET_NAME, name.c_str());

  common::write_all(STDOUT_FILENO, std::to_string(::getpid()) + "\n");
  common::read_up_to(STDIN_FILENO, 1);
  return 0;
}

int print_effective_user() {
  common::write_all(STDOUT_FILENO, std::to_string(::geteuid()));
  return 0;
}

}  // namespace sandproof::probe
