#pragma once

#include <filesystem>
#include <string>

namespace sandproof {

/// What decides whether a range can be built here.
struct MachineFacts {
  std::string kernel_release;
  bool is_root = false;
  /// Ubuntu 23.10 and later.
  bool apparmor_restricts_user_namespaces = false;
  /// Older Debian, and hardened kernels.
  bool unprivileged_user_namespaces_off = false;
  bool no_user_namespaces_left = false;
  bool in_container = false;
  std::filesystem::path program;
};

inline constexpr std::string_view kCgroupRemedy =
    "Give the run a cgroup of its own: systemd-run --user --scope -p Delegate=yes sandproof run "
    "(as root, without --user). With cgroup v1, run as root.";

/// `root` stands for "/".
MachineFacts read_machine_facts(const std::filesystem::path& root = "/");

/// The commands that remove the most likely obstacle.
std::string remedy_for_no_range(const MachineFacts& facts);

}  // namespace sandproof
