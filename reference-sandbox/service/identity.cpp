#include "reference-sandbox/service/identity.h"

#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>

#include "common/error.h"

namespace service {
namespace {

// Even with no capability, root owns the system's files and its daemons' sockets.
void become_nobody() {
  constexpr uid_t kNobody = 65534;
  // These fail in a user namespace that maps only one user, whose root is not the system's.
  if (::geteuid() != 0 || ::setgroups(0, nullptr) != 0 ||
      ::setresgid(kNobody, kNobody, kNobody) != 0) {
    return;
  }
  if (::setresuid(kNobody, kNobody, kNobody) != 0 && errno != EINVAL) {
    common::throw_errno("give up root");
  }
}

}  // namespace

// A change of identity clears the signal that ends this process with its parent.
void leave_root() {
  int signal = 0;
  const pid_t parent = ::getppid();
  common::check(::prctl(PR_GET_PDEATHSIG, &signal), "stay tied to the launcher");
  become_nobody();
  common::check(::prctl(PR_SET_PDEATHSIG, signal), "stay tied to the launcher");
  if (::getppid() != parent) {
    throw common::Error("the launcher has ended");
  }
}

}  // namespace service
