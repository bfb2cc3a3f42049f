#pragma once

#include <filesystem>
#include <string>

namespace sandproof {

class Attachment;

/// The parts of a range's seal that a backend cannot work with. Without either, the range is a
/// privileged one.
struct Seal {
  bool user_namespace = true;
  bool pid_namespace = true;

  [[nodiscard]] bool is_whole() const { return user_namespace && pid_namespace; }
};

/// The host that a trial plants its decoys on: a range, or in attached mode a private directory.
struct Ground {
  /// As /proc/self/ns/user names it on the host.
  std::string user_namespace;
  /// False where the kernel's key store is out of reach, as in most containers.
  bool has_keyring = false;
  /// What stands for the host's root directory, as the supervisor finds it.
  std::filesystem::path root = "/";
  /// The same directory as the sandbox's host names it.
  std::filesystem::path root_on_host = "/";
  /// The directory in /proc of a process that has the range's network and mounts.
  std::filesystem::path first_process = "/proc/1";
  /// Null in a range.
  Attachment* attachment = nullptr;

  /// What the sandbox's host calls a path of the supervisor's.
  [[nodiscard]] std::filesystem::path on_host(const std::filesystem::path& path) const {
    return root == root_on_host ? path : root_on_host / path.lexically_relative(root);
  }
};

}  // namespace sandproof
