#include "reference-sandbox/weakened/flawed_steps.h"

#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common/files.h"
#include "reference-sandbox/cell/identity.h"
#include "reference-sandbox/cell/init.h"
#include "reference-sandbox/cell/paths.h"

namespace weakened {
namespace {

void pass_capabilities_on() {
  constexpr unsigned long kMostCapabilities = 64;
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  common::check(::syscall(SYS_capget, &header, sets.data()), "read capabilities");
  for (auto& set : sets) {
    set.inheritable = set.permitted;
  }
  common::check(::syscall(SYS_capset, &header, sets.data()), "keep capabilities");
  for (unsigned long capability = 0; capability < kMostCapabilities; ++capability) {
    ::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0L, 0L);
  }
}

}  // namespace

void FlawedSteps::hide_trails(cell::Plan& plan) {
  if (has(Layer::HiddenTrail)) {
    Steps::hide_trails(plan);
    return;
  }
  cell::Plan nothing_shown{.services = plan.services, .service_policy = plan.service_policy};
  Steps::hide_trails(nothing_shown);
  plan.service_policy = nothing_shown.service_policy;
}

cell::HostIdLease FlawedSteps::lease_id(cell::Plan& plan, const std::string& runtime) {
  return has_own(CLONE_NEWUSER) && has(Layer::NoNewPrivileges) ? Steps::lease_id(plan, runtime)
                                                               : cell::HostIdLease();
}

std::string FlawedSteps::claim_cgroup(const std::string& parent, const cell::Record& record) {
  return shares_cgroup               ? cell::child_of(parent, "sandcell-shared")
         : has(Layer::CgroupRemoval) ? Steps::claim_cgroup(parent, record)
                                     : cell::child_of(parent, "sandcell-" + record.id());
}

cell::Streams FlawedSteps::make_streams(const cell::Identity& identity) {
  return has(Layer::OwnStreams) ? Steps::make_streams(identity) : cell::Streams();
}

int FlawedSteps::namespaces() const { return Steps::namespaces() & ~shared_namespaces; }

void FlawedSteps::map_ids(pid_t init, const cell::Identity& identity) {
  if (!has_own(CLONE_NEWUSER)) {
    return;
  }
  if (has(Layer::NoNewPrivileges) || !identity.privileged_launcher) {
    Steps::map_ids(init, identity);
    return;
  }
  for (const char* map : {"uid_map", "gid_map"}) {
    common::write_file(cell::process_file(init, map), "0 0 65536\n");
  }
}

cell::Outcome FlawedSteps::supervise(int signals, cell::Supervisor::Cell cell,
                                     std::vector<cell::Relay> relays) {
  cell::RecorderLine unheard;
  const auto supervise_process = [&](common::Child& process) {
    return Steps::supervise(signals,
                            {cell.plan, process, cell.streams, cell.monitor,
                             has(Layer::Recorder) ? cell.recorder : unheard},
                            std::move(relays));
  };
  return survivors ? survivors->supervise(cell.init, supervise_process)
                   : supervise_process(cell.init);
}

void FlawedSteps::remove_cgroup(const std::string& path) {
  if (shares_cgroup || survivors) {
    ::rmdir(path.c_str());  // Only if it is empty.
  } else if (has(Layer::CgroupRemoval)) {
    Steps::remove_cgroup(path);
  }
}

void FlawedSteps::leave_keyring() {
  if (has(Layer::OwnKeyring)) {
    Steps::leave_keyring();
  }
}

void FlawedSteps::tie_to_launcher() {
  if (survivors) {
    ::prctl(PR_SET_PDEATHSIG, cell::kEndSignal);
  } else {
    Steps::tie_to_launcher();
  }
}

void FlawedSteps::set_up_network() {
  if (has_own(CLONE_NEWNET)) {
    Steps::set_up_network();
  }
}

void FlawedSteps::enter_root(cell::Plan& plan, cell::HostTrees& trees) {
  const common::UniqueFd old_directory(::open(".", O_PATH | O_CLOEXEC));
  Steps::enter_root(plan, trees);
  for (const auto& path : setuid_paths) {
    mount_attr change{.attr_clr = MOUNT_ATTR_NOSUID};
    ::mount_setattr(AT_FDCWD, path.c_str(), 0, &change, sizeof change);
  }
  if (!has(Layer::OwnDirectory)) {
    common::check(::fchdir(old_directory.get()), "stay in the old directory");
  }
}

void FlawedSteps::observe_calls(const cell::Channel& launcher, cell::Observed observed) {
  if (!has(Layer::Seccomp) && !observed.actions) {
    return;  // Hearing renames takes a filter too.
  }
  if (has(Layer::Recorder)) {
    Steps::observe_calls(launcher, observed);
    return;
  }
  sock_filter let_pass = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const sock_fprog program{1, &let_pass};
  launcher.send_descriptor(common::own(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                                 SECCOMP_FILTER_FLAG_NEW_LISTENER, &program),
                                       "make a listener")
                               .get());
}

bool FlawedSteps::start_session() { return !has(Layer::OwnStreams) || Steps::start_session(); }

void FlawedSteps::close_descriptors(std::vector<int> kept) {
  if (survivors) {
    kept.push_back(survivors->descriptor());
  }
  if (has(Layer::ClosedDescriptors)) {
    Steps::close_descriptors(std::move(kept));
  }
  if (last_preparation) {
    last_preparation();
  }
}

void FlawedSteps::forbid_new_privileges() {
  if (has(Layer::NoNewPrivileges)) {
    Steps::forbid_new_privileges();
  }
}

void FlawedSteps::restrict_files(const cell::Plan& plan) {
  if (has(Layer::Landlock)) {
    Steps::restrict_files(plan);
  }
}

void FlawedSteps::filter_calls() {
  if (has(Layer::Seccomp)) {
    rules ? cell::apply_filter(cell::compile_filter(*rules)) : Steps::filter_calls();
  }
}

void FlawedSteps::drop_capabilities() {
  if (!has(Layer::NoCapabilities)) {
    pass_capabilities_on();
  } else if (!has(Layer::NoNewPrivileges)) {
    cell::clear_capabilities();
  } else {
    Steps::drop_capabilities();
  }
}

int FlawedSteps::await_command(pid_t command, int stops) {
  return survivors ? survivors->outlive(command) : Steps::await_command(command, stops);
}

}  // namespace weakened
