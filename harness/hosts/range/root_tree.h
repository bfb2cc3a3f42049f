#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "common/unique_fd.h"

namespace sandproof {

/// Makes every mount of the calling process's mount namespace private and read-only. Entering a
/// further user namespace then locks that, so that not even the range's root can undo it.
void freeze_host_mounts();

struct RootPlan {
  /// Host paths to show read-only, besides the system's programs and libraries.
  std::vector<std::filesystem::path> exposed;
  /// Those of them that the backend may share with its sandboxes. They take writes if the host's
  /// would, so that the range's own refusal is not taken for the sandbox's; the host sees none.
  std::vector<std::filesystem::path> shareable;
  std::filesystem::path home;
  uint64_t capacity_bytes = 0;
  /// Its root is to be nobody to the machine.
  bool is_shifted = false;
};

/// Something of the host's to show, held open since the tree will cover its path.
struct HostEntry {
  std::filesystem::path path;
  common::UniqueFd source;
  std::filesystem::path link_target;
};
using HostEntries = std::vector<HostEntry>;

HostEntries open_host_entries(const std::vector<std::filesystem::path>& exposed);

/// For root, about to become another user: mounts the entries where anyone can reach them, as that
/// namespace's own where their file system can show them so. It must then reopen them.
void stage_host_entries(const HostEntries& entries, int user_namespace);
void reopen_staged(HostEntries& entries);

/// Builds the range's synthetic root, all but /proc and the cgroups, and returns where it is.
std::filesystem::path build_root_tree(const RootPlan& plan, const HostEntries& entries);

/// Makes the operator's home, and the account that names it, below `root`.
void furnish_home(const std::filesystem::path& root, const std::filesystem::path& home);

/// Makes the machine's global settings read-only in the tree's /proc. User 0 needs no capability to
/// write them.
void cover_kernel_settings(const std::filesystem::path& root);

/// Shows the system's programs, read-only, in a new directory that can be a container's root.
void build_container_root(const std::filesystem::path& directory);

/// Makes that tree the root, and lets go of the host's.
void pivot_into(const std::filesystem::path& root);

}  // namespace sandproof
