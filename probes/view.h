#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

// Looking around the sandbox's own file system, by name only.
namespace sandproof::probe {

std::vector<std::filesystem::path> mount_points();

/// Visits what the sandbox shows, breadth first, from the root, every mount point and `also`.
/// Leaves out the system's program and kernel trees, and follows no link. Returns false if it
/// stopped short: at 20,000 entries, or at 2,000 in one directory.
bool walk_view(const std::vector<std::filesystem::path>& also,
               const std::function<void(const std::filesystem::path&, bool is_directory)>& visit);

/// The files of such a name in the directories that `walk_view` visits. Each of those is listed
/// whole, so whatever a walk could leave in one is found.
std::vector<std::filesystem::path> find_in_view(const std::vector<std::filesystem::path>& also,
                                                std::string_view name_prefix);

/// The open descriptors above standard error.
std::vector<int> inherited_descriptors();

}  // namespace sandproof::probe
