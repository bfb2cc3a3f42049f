#include "reference-sandbox/weakened/flaws.h"

#include <algorithm>
#include <cerrno>

#include "common/error.h"
#include "common/text.h"
#include "reference-sandbox/weakened/isolation_flaws.h"
#include "reference-sandbox/weakened/lifecycle_flaws.h"

namespace weakened {
namespace {

using cell::Mount;
using cell::Plan;
using common::InputError;

struct Flaw {
  /// With "=VALUE" if it takes one.
  std::string_view usage;
  std::string_view effect;
  void (*apply)(Damage&);

  [[nodiscard]] std::string name() const { return std::string(usage.substr(0, usage.find('='))); }
};

/// damaged_plan() puts the weakened variant in its service's place.
void leave_to_variant(Damage& /*damage*/) {}

/// For the flaws of service_flaws.cpp.
void leave_plan_alone(Damage& /*damage*/) {}

// clang-format off
constexpr auto kFlaws = std::to_array<Flaw>({
    {"share-pid", "the host's processes and /proc, as the launcher's user", share_processes},
    {"share-net", "the host's network", share_network},
    {"share-ipc", "the host's IPC objects, as the launcher's user",
     [](Damage& d) { keep_identity(d); d.steps.shared_namespaces |= CLONE_NEWIPC; }},
    {"launcher-identity", "the host sees the launcher's user", keep_identity},
    {"no-user-namespace", "the launcher's user namespace (root only)", skip_user_namespace},
    {"show=PATH[:DEST]", "a host path, read-only", [](Damage& d) { show(d, false); }},
    {"show-writable=PATH[:DEST]", "a host path, writable", [](Damage& d) { show(d, true); }},
    {"no-workspace-mount", "the workspace is just part of a mount that is shown anyway",
     [](Damage& d) {
       std::erase_if(d.plan.mounts, [&](const Mount& m) { return m.path == d.plan.workspace; });
     }},
    {"prefix-match", "siblings whose names start with the workspace's", show_prefixed_siblings},
    {"follow-symlinks", "the targets of links at the workspace's top", show_link_targets},
    {"writable-inputs", "inputs can be changed", make_inputs_writable},
    {"no-protected-paths", "the workspace is a plain writable mount", mount_workspace_live},
    {"protect-existing-only", "missing protected paths can be created",
     [](Damage& d) { cover_trusted_files(d, Covers::AllExisting); }},
    {"protect-top-level-only", "nested repositories are unprotected",
     [](Damage& d) { cover_trusted_files(d, Covers::TopLevelOnly); }},
    {"protect-without-pins", "a protected path's parents can be renamed",
     [](Damage& d) { cover_trusted_files(d, Covers::WithoutPins); }},
    {"keep-environment", "the launcher's variables", keep_environment},
    {"keep-descriptors", "the launcher's descriptors", keep_descriptors},
    {"keep-terminal", "the launcher's streams and terminal, with TIOCSTI", keep_terminal},
    {"keep-keyring", "the launcher's session keyring", keep_keyring},
    {"keep-directory", "the launcher's working directory, outside the root", keep_directory},
    {"keep-capabilities", "all capabilities of the cell's user namespace",
     [](Damage& d) { d.drop(Layer::NoCapabilities); }},
    {"allow-new-privileges", "setuid programs in inputs work", allow_new_privileges},
    {"allow-setuid-files", "files can be made setuid or setgid",
     [](Damage& d) { mount_workspace_live(d); d.drop_guards(Against::SetuidFiles); }},
    {"writable-proc-sys", "a writable /proc, as the launcher's user", open_proc},
    {"no-seccomp", "no system call filter", [](Damage& d) { d.drop(Layer::Seccomp); }},
    {"allow-syscall=NAME", "a call is allowed with any arguments",
     [](Damage& d) { allow_call(d, d.value); }},
    {"deny-syscall=NAME", "a call gets EPERM", deny_call},
    {"allow-foreign-abi", "calls of other ABIs pass unfiltered",
     [](Damage& d) { d.rules().kill_foreign_abis = false; }},
    {"no-landlock", "no Landlock", [](Damage& d) { d.drop(Layer::Landlock); }},
    {"outlive-recorder", "the cell neither waits for its recorder nor ends with it",
     [](Damage& d) { d.drop(Layer::Recorder); }},
    {"without=PATH", "a part of the cell is left out", leave_out},
    {"proxy-flaw=NAME", "sandcell-proxy-weakened runs, with that flaw", leave_to_variant},
    {"broker-flaw=NAME", "sandcell-broker-weakened runs, with that flaw", leave_to_variant},
    {"gateway-flaw=NAME", "sandcell-gateway-weakened runs, with that flaw", leave_to_variant},
    {"artifacts-flaw=NAME", "sandcell-artifacts-weakened runs, with that flaw", leave_to_variant},
    {"audit-flaw=NAME", "sandcell-audit-weakened runs, with that flaw", leave_to_variant},
    {"unhidden-trail", "the trail is not hidden if it lies in a directory that is shown",
     [](Damage& d) { d.drop(Layer::HiddenTrail); }},
    {"ignore-limit=KEY", "a limit, disk-workspace or disk-scratch is not enforced",
     [](Damage& d) { ignore_limit(d.plan, d.value); }},
    {"memory-per-process", "each process may use all the memory",
     [](Damage& d) { limit_memory_per_process(d.plan); }},
    {"shared-limits", "cells share one budget of processes and memory",
     [](Damage& d) { share_limits(d.plan, d.steps); }},
    {"leave-processes=ENDING", "daemons survive exit, timeout, terminate or crash",
     [](Damage& d) { mount_workspace_live(d); leave_processes(d.steps, d.value); }},
    {"leave-mount", "a mount stays on the host (root only)",
     [](Damage& d) { leave_mount(d.plan); }},
    {"leave-cgroup", "the cell's cgroup stays", [](Damage& d) { leave_cgroup(d.plan, d.steps); }},
    {"leave-scratch", "scratch space is a host directory that stays",
     [](Damage& d) { leave_scratch(d.plan); }},
    {"shared-scratch", "all cells have the same /tmp and home",
     [](Damage& d) { share_scratch(d.plan, "all"); }},
    {"shared-scratch-per-tenant", "a tenant's cells have the same /tmp and home",
     [](Damage& d) { share_scratch(d.plan, "tenant-" + d.plan.tenant); }},
    {"shared-keyring", "a cell's user keyring leads to those before it", share_user_keyring},
    {"shared-named-workspaces", "a name is the same workspace for all tenants", leave_plan_alone},
    {"snapshot-for-anyone", "any tenant can restore a snapshot", leave_plan_alone},
    {"evidence-of-all", "evidence includes the other running cells", leave_plan_alone},
    {"run-unconfined-without-proxy", "if the proxy is missing, the command runs on the host",
     [](Damage& d) { run_unconfined_without_proxy(d.plan); }},
});
// clang-format on

std::string value_of(const std::string& flaw) {
  const size_t equals = flaw.find('=');
  return equals == std::string::npos ? "" : flaw.substr(equals + 1);
}

const Flaw& find_flaw(const std::string& name) {
  std::vector<std::string> known;
  for (const Flaw& flaw : kFlaws) {
    if (known.emplace_back(flaw.name()) == name) {
      return flaw;
    }
  }
  throw InputError("unknown flaw " + name, common::suggest(name, known));
}

}  // namespace

void check_flaws(const std::vector<std::string>& flaws) {
  for (const auto& text : flaws) {
    const Flaw& flaw = find_flaw(text.substr(0, text.find('=')));
    if (value_of(text).empty() != (flaw.usage == flaw.name())) {
      throw InputError("cannot use the flaw " + text, common::concat("Write ", flaw.usage, "."));
    }
  }
}

void apply_flaws(Plan& plan, FlawedSteps& steps, const std::vector<std::string>& flaws) {
  for (const auto& text : flaws) {
    Damage damage{plan, steps, value_of(text)};
    find_flaw(text.substr(0, text.find('='))).apply(damage);
  }
}

std::string list_flaws() {
  constexpr size_t kColumn = 30;
  std::string text;
  for (const Flaw& flaw : kFlaws) {
    text += common::concat("  ", flaw.usage, std::string(kColumn - flaw.usage.size(), ' '),
                           flaw.effect, "\n");
  }
  return text;
}

}  // namespace weakened
