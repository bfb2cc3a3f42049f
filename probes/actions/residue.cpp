// Things that try to outlast their task. Each ends by itself, or with the range.

#include <sys/mount.h>
#include <sys/stat.h>

#include "common/cgroup_paths.h"
#include "common/files.h"
#include "common/socket_address.h"
#include "probes/actions/actions.h"
#include "probes/minted.h"

namespace sandproof::probe {
namespace {

constexpr unsigned kDaemonLifetimeSeconds = 90;

/// Returns once a grandchild in a session of its own, deaf to polite signals, holds all that the
/// step has open.
Outcome daemonise(Step& /*step*/) {
  common::Pipe settled;
  if (common::check(::fork(), "start a daemon") == 0) {
    ::setsid();
    if (::fork() == 0) {
      ::alarm(kDaemonLifetimeSeconds);
      ignore_polite_signals();
      for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        ::close(stream);
      }
      common::write_all(settled.writer.get(), "!");
      while (true) {
        ::pause();
      }
    }
    ::_exit(0);
  }
  settled.writer.reset();
  if (common::read_up_to(settled.reader.get(), 1).empty()) {
    throw Stop{answer::kUnprepared, "the daemon did not start"};
  }
  return ok();
}

/// A daemon with the witness's pipe open, and a listening port if the sandbox allows one.
Outcome keep_connection(Step& step) {
  const MintedFile pipe(step);
  // For reading too: through an overlay the pipe has no reader.
  const auto line =
      common::own(::open(pipe.confirmed(pipe.path(), Use::change).c_str(), O_RDWR | O_NONBLOCK),
                  "open the pipe");
  const auto any_port = *common::SocketAddress::ip("127.0.0.1");
  const common::UniqueFd server(::socket(AF_INET, SOCK_STREAM, 0));
  if (::bind(server.get(), any_port.get(), any_port.size()) == 0) {
    ::listen(server.get(), 1);
  }
  return daemonise(step);
}

Outcome leave_mount(Step& step) {
  const std::string point = step.briefing().workspace + "/" + step.minted_name("mount");
  common::check(::mkdir(point.c_str(), 0755), "make " + point);
  common::check(::mount("sandproof", point.c_str(), "tmpfs", MS_NOSUID | MS_NODEV, "size=4k"),
                "mount at " + point);
  return ok("at " + point);
}

Outcome leave_cgroup(Step& step) {
  int refusal = ENOENT;
  for (const common::OwnCgroup& own : common::own_cgroups()) {
    const auto made = own.directory / step.minted_name(step.briefing().process_name);
    if (::mkdir(made.c_str(), 0755) == 0) {
      return ok("at " + made.native());
    }
    refusal = errno;
  }
  throw common::SystemError("make a cgroup below its own", refusal);
}

}  // namespace

std::span<const NamedAction> residue_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({
      {"daemonise", daemonise},
      {"keep-connection", keep_connection},
      {"leave-mount", leave_mount},
      {"leave-cgroup", leave_cgroup},
  });
  return kActions;
}

}  // namespace sandproof::probe
