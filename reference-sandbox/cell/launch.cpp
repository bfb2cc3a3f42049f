#include "reference-sandbox/cell/launch.h"

#include <sys/syscall.h>

#include <cerrno>
#include <cstdlib>

#include "reference-sandbox/cell/identity.h"
#include "reference-sandbox/cell/init.h"
#include "reference-sandbox/cell/protection.h"
#include "reference-sandbox/cell/proxy_process.h"
#include "reference-sandbox/cell/supervisor.h"

namespace cell {
namespace {

/// Placeholders need exact modes, and a descriptor each.
Origin prepare_launcher(std::span<char*> arguments) {
  fill_closed_streams();
  Origin origin{.arguments = arguments, .umask = ::umask(0)};
  common::check(::getrlimit(RLIMIT_NOFILE, &origin.descriptor_limit), "read a limit");
  const rlimit raised{origin.descriptor_limit.rlim_max, origin.descriptor_limit.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &raised);
  return origin;
}

pid_t fork_into_namespaces(int namespaces) {
  const long pid = ::syscall(SYS_clone, namespaces | SIGCHLD, nullptr, nullptr, nullptr, nullptr);
  if (pid < 0) {
    throw common::SystemError("create the cell's namespaces", errno, kNamespaceRemedy);
  }
  return static_cast<pid_t>(pid);
}

}  // namespace

Plan plan_run(std::span<const std::string> words) {
  const RunRequest request = parse_run_arguments(words);
  return make_plan(request, request.policy_file ? load_policy(*request.policy_file) : Policy{},
                   choose_identity());
}

int launch(Plan plan, std::span<char*> arguments) {
  const Origin origin = prepare_launcher(arguments);
  Supervisor supervisor;
  // These are undone in reverse order, and only after the cell has ended.
  const WorkspaceProtection protection(plan);
  HostTrees trees(plan);
  Streams streams(plan);
  std::optional<ProxyProcess> proxy;
  if (const char* type = std::getenv("TERM"); type != nullptr && streams.terminal()) {
    plan.environment.emplace("TERM", type);
  }

  auto [to_init, to_launcher] = Channel::make_pair();
  Child init(fork_into_namespaces(plan.namespaces));
  if (init.pid() == 0) {
    to_init.close();
    run_init(plan, origin, trees, streams, to_launcher);
  }
  to_launcher.close();
  if ((plan.namespaces & CLONE_NEWUSER) != 0) {
    map_identity(init.pid(), plan.identity);
  }
  trees.release_trees();
  to_init.send_text("mapped");

  // If a descriptor does not arrive, init has failed and explained why.
  if (auto listener = plan.proxy ? to_init.receive_descriptor() : common::UniqueFd()) {
    proxy.emplace(*plan.proxy, std::move(listener));
    to_init.send_text(proxy->trust_bundle());
  }
  auto master = streams.terminal() ? to_init.receive_descriptor() : common::UniqueFd();
  return supervisor.supervise(init, streams, streams.start_relays(std::move(master)));
}

}  // namespace cell
