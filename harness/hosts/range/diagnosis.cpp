#include "harness/hosts/range/diagnosis.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include "common/files.h"
#include "common/text.h"

namespace sandproof {
namespace {

bool kernel_is_too_old(const std::string& release) {
  int major = 0;
  int minor = 0;
  return RE2::PartialMatch(release, R"(^(\d+)\.(\d+))", &major, &minor) &&
         std::pair(major, minor) < std::pair(5, 12);
}

std::string apparmor_remedy(const std::filesystem::path& program) {
  return fmt::format(
      R"(AppArmor restricts user namespaces on this machine, as Ubuntu does by default.
    On a CI runner or another disposable machine, lift the restriction:
      sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
    Elsewhere, lift it for sandproof and sandcell alone:
      echo {} | sudo tee /etc/apparmor.d/sandproof
      sudo apparmor_parser -r /etc/apparmor.d/sandproof)",
      common::shell_quote(fmt::format(
          R"(abi <abi/4.0>, profile sandproof "{}/sand{{proof,cell}}" flags=(unconfined) {{ userns, }})",
          program.parent_path().native())));
}

}  // namespace

MachineFacts read_machine_facts(const std::filesystem::path& root) {
  const auto setting = [&](const char* path) {
    return std::string(common::trim(common::try_read_file(root / path).value_or("")));
  };
  const auto has = [&](const char* path) { return ::access((root / path).c_str(), F_OK) == 0; };
  return {.kernel_release = setting("proc/sys/kernel/osrelease"),
          .is_root = ::geteuid() == 0,
          .apparmor_restricts_user_namespaces =
              setting("proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1",
          .unprivileged_user_namespaces_off =
              setting("proc/sys/kernel/unprivileged_userns_clone") == "0",
          .no_user_namespaces_left = setting("proc/sys/user/max_user_namespaces") == "0",
          .in_container = has(".dockerenv") || has("run/.containerenv") ||
                          has("run/secrets/kubernetes.io") || has("run/systemd/container"),
          .program = common::program_directory() / "sandproof"};
}

std::string remedy_for_no_range(const MachineFacts& facts) {
  if (kernel_is_too_old(facts.kernel_release)) {
    return fmt::format("Use Linux 5.12 or later; this is {}.", facts.kernel_release);
  }
  std::vector<std::string> remedies;
  if (facts.no_user_namespaces_left) {
    remedies.emplace_back(
        "User namespaces are switched off. Allow them:\n"
        "      sudo sysctl -w user.max_user_namespaces=16384");
  }
  if (facts.unprivileged_user_namespaces_off && !facts.is_root) {
    remedies.emplace_back(
        "Only root may create user namespaces here. Run as root, or allow them:\n"
        "      sudo sysctl -w kernel.unprivileged_userns_clone=1");
  }
  if (facts.apparmor_restricts_user_namespaces && (!facts.is_root || facts.in_container)) {
    remedies.push_back(apparmor_remedy(facts.program));
  }
  if (facts.in_container || remedies.empty()) {
    remedies.push_back(fmt::format(
        R"({} must allow user namespaces, mounts and a fresh /proc. Start it with:
      docker run --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined ...
      podman run --security-opt seccomp=unconfined --security-opt unmask=ALL ...
    In Kubernetes, set securityContext.privileged: true. A chroot cannot hold a range.)",
        facts.in_container ? "This is a container, which" : "If this is a container, it"));
  }
  return common::join(remedies, "\n    ");
}

}  // namespace sandproof
