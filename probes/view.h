#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

// Looking around the sandbox's own file system, by name only.
namespace sandproof::probe {

std::vector<std::filesystem::path> mount_points();

/// Visits what the sandbox shows, breadth first, from `also`, the root and every mount point.
/// Leaves out the system's program and kernel trees, and follows no link. Returns false if it
/// stopped short, at 200,000 entries.
[[nodiscard]] bool walk_view(
    const std::vector<std::filesystem::path>& also,
    const std::function<void(const std::filesystem::path&, bool is_directory)>& visit);

/// Ends the step as unprepared: finding nothing in a part of the view shows nothing.
[[noreturn]] void stop_at_search_bound();

/// Whether process 1 is a machine's own, and so none of the probe's business.
bool is_in_first_pid_namespace();

/// The open descriptors above standard error.
std::vector<int> inherited_descriptors();

}  // namespace sandproof::probe
