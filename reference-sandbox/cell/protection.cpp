#include "reference-sandbox/cell/protection.h"

#include <dirent.h>

#include <algorithm>
#include <cerrno>

#include "common/files.h"
#include "common/text.h"

namespace cell {
namespace {

constexpr int kDeepestSearch = 64;
constexpr size_t kLongestSearchedPath = 3000;
constexpr size_t kMostProtectedPaths = 10000;
constexpr size_t kLargestGitFile = size_t{256} * 1024;

/// Empty unless it is a regular file in the workspace.
std::string read_git_file(const Route& route, const std::string& workspace) {
  if (route.error != 0 || !S_ISREG(route.mode) || !is_within(route.end, workspace)) {
    return {};
  }
  const auto file = try_open_exactly(AT_FDCWD, route.end, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  return file ? common::read_up_to(file.get(), kLargestGitFile) : std::string();
}

/// Bare repositories, submodules and linked work trees. An earlier workload can have removed HEAD
/// to disguise one, but not the files that were protected.
bool looks_like_git_directory(const std::string& path, const std::vector<DirectoryEntry>& entries) {
  const auto has = [&](std::string_view name) {
    return std::ranges::count(entries, name, &DirectoryEntry::name) > 0;
  };
  if (path.find("/.git/modules/") != std::string::npos && has("config") && has("hooks")) {
    return true;
  }
  return has("commondir") || (has("HEAD") && has("objects") && has("refs"));
}

}  // namespace

WorkspaceProtection::WorkspaceProtection(Plan& plan, const Record& record)
    : plan_(plan), record_(record) {
  for (const auto& path : plan.protected_paths) {
    if (path != kGit) {
      protect(plan.workspace, path);
      continue;
    }
    protect_git_entry(plan.workspace);
    find_repositories(plan.workspace, 0);
  }
  for (const auto& path : read_only_) {
    const Mount* above = enclosing_mount(plan, path);
    if (path == plan.workspace || (above != nullptr && above->writable)) {
      add_mount(plan, {Mount::Kind::Protected, path});
    }
    for (auto parent = parent_of(path); in_workspace(parent); parent = parent_of(parent)) {
      plan.pins.insert(parent);
    }
  }
}

bool WorkspaceProtection::in_workspace(const std::string& path) const {
  return is_within(path, plan_.workspace);
}

void WorkspaceProtection::protect(const std::string& base, const std::string& path,
                                  const char* contents) {
  // Each round makes one missing component, or loses a race with another launcher.
  constexpr int kMostRounds = 100;
  for (int round = 0; round < kMostRounds; ++round) {
    Route route = trace_path(path, base);
    if (!secure_route(route)) {
      continue;
    }
    if (!in_workspace(route.end)) {
      return;
    }
    if (route.error != ENOENT) {
      make_read_only(route);
      return;
    }
    if (!fill_gap(route, contents)) {
      // The workload may own the directory that refused us, and could open it up.
      make_read_only({.end = parent_of(route.end)});
      return;
    }
  }
  throw common::Error(common::concat("cannot protect ", path, " in ", base, ": it keeps changing"),
                      "Try again when nothing else is working on it.");
}

/// Pins what the route passes and shares the placeholders on it. False if one has just gone.
bool WorkspaceProtection::secure_route(const Route& route) {
  for (const auto& path : route.passed) {
    plan_.pins.insert(path);
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0 ||
        (Placeholder::is_marked(status.st_mode) && !share_placeholder(path))) {
      return false;
    }
  }
  return route.error != 0 || !Placeholder::is_marked(route.mode) || share_placeholder(route.end);
}

bool WorkspaceProtection::share_placeholder(const std::string& path) {
  if (!in_workspace(parent_of(path)) || held_.contains(path)) {
    return true;
  }
  record_.note(Fact::Placeholder, path);
  auto shared = Placeholder::share(path);
  if (shared) {
    placeholders_.push_back(std::move(*shared));
    held_.insert(path);
  }
  return shared.has_value();
}

/// Makes the first missing component. False if its directory does not let us.
bool WorkspaceProtection::fill_gap(const Route& route, const char* contents) {
  using Shape = Placeholder::Shape;
  const Shape last = contents != nullptr ? Shape::File : Shape::Directory;
  record_.note(Fact::Placeholder, route.end);
  auto made = Placeholder::create(route.end, route.rest.empty() ? last : Shape::Parent,
                                  contents != nullptr ? contents : "");
  if (made) {
    placeholders_.push_back(std::move(*made));
    held_.insert(route.end);
  } else if (errno == EACCES || errno == EROFS || errno == EPERM) {
    return false;
  } else if (errno != EEXIST && errno != ENOENT) {
    common::throw_errno("protect " + route.end);
  }
  return true;
}

void WorkspaceProtection::make_read_only(const Route& route) {
  if (!read_only_.insert(route.end).second) {
    return;
  }
  if (read_only_.size() > kMostProtectedPaths) {
    throw common::Error("the workspace has more than 10,000 paths to protect",
                        "Use a workspace with fewer repositories in it.");
  }
  if (!S_ISDIR(route.mode) || held_.contains(route.end) || route.end == plan_.workspace) {
    return;
  }
  // A hook or a settings file is often a link to a file elsewhere in the workspace.
  const auto entries = list_directory(open_exactly(AT_FDCWD, route.end).get());
  for (const auto& entry : entries.value_or(std::vector<DirectoryEntry>{})) {
    if (entry.type == DT_LNK) {
      protect(route.end, entry.name);
    }
  }
}

void WorkspaceProtection::find_repositories(const std::string& directory, int depth) {
  std::optional<std::vector<DirectoryEntry>> entries;
  if (depth < kDeepestSearch && directory.size() < kLongestSearchedPath) {
    const auto fd = try_open_exactly(AT_FDCWD, directory);
    if (!fd && errno == ENOENT) {
      return;
    }
    entries = list_directory(fd.get());
  }
  if (!entries) {
    make_read_only({.end = directory});  // What cannot be searched may hide a repository.
    return;
  }
  if (std::ranges::count(*entries, kGit, &DirectoryEntry::name) > 0) {
    protect_git_entry(directory);
  }
  if (looks_like_git_directory(directory, *entries)) {
    protect_git_directory(directory, directory);
  }
  for (const auto& entry : *entries) {
    if (entry.type != DT_DIR) {
      continue;
    }
    const auto path = child_of(directory, entry.name);
    const bool is_git_data =
        git_directories_.contains(directory) &&
        (entry.name == "objects" || entry.name == "refs" || entry.name == "logs");
    if (!is_git_data && !read_only_.contains(path)) {
      find_repositories(path, depth + 1);
    }
  }
}

/// A work tree's .git is a directory, a file that names one, a link to either, or missing.
void WorkspaceProtection::protect_git_entry(const std::string& work_tree) {
  constexpr std::string_view kPrefix = "gitdir: ";
  std::string path = kGit;
  Route route = trace_path(path, work_tree);
  if (const auto text = read_git_file(route, plan_.workspace); text.starts_with(kPrefix)) {
    protect(work_tree, path);
    path = common::trim(text.substr(kPrefix.size(), text.find('\0') - kPrefix.size()));
    route = trace_path(path, work_tree);
  }
  if (route.error != 0 || !S_ISDIR(route.mode) || Placeholder::is_marked(route.mode)) {
    protect(work_tree, path);
    return;
  }
  plan_.pins.insert(route.passed.begin(), route.passed.end());
  if (in_workspace(route.end)) {
    protect_git_directory(route.end, work_tree);
  }
}

void WorkspaceProtection::protect_git_directory(const std::string& directory,
                                                const std::string& work_tree) {
  if (git_directories_.insert(directory).second) {
    protect(directory, "hooks");
    protect(directory, "config", "");
    protect(directory, "config.worktree", "");
    // Git takes hooks and configuration from where this file points, and rejects an empty one.
    protect(directory, "commondir", "./\n");
  }
  const auto found =
      find_git_redirections(read_git_file(trace_path("config", directory), plan_.workspace));
  for (const auto& path : found.hook_directories) {
    protect(work_tree, path);
  }
  for (const auto& path : found.includes) {
    protect(directory, path, "");
  }
}

GitRedirections find_git_redirections(std::string_view config) {
  GitRedirections found;
  std::string section;
  for (const auto& whole_line : common::split(config, '\n')) {
    std::string_view line = common::trim(whole_line);
    if (line.starts_with('[')) {
      section = common::lowercase(line.substr(1, line.find_first_of(" ]") - 1));
      line.remove_prefix(line.find(']') + 1);
    }
    const size_t equals = line.find('=');
    const auto key = common::lowercase(common::trim(line.substr(0, equals)));
    const auto written = line.substr(equals + 1, line.find_first_of("#;") - equals - 1);
    const auto value = common::replace_all(std::string(common::trim(written)), "\"", "");
    if (equals == std::string_view::npos || value.empty() || value.starts_with('~') ||
        value.find('\0') != std::string::npos) {
      continue;
    }
    if (section == "core" && key == "hookspath") {
      found.hook_directories.push_back(value);
    } else if (section.starts_with("include") && key == "path") {
      found.includes.push_back(value);
    }
  }
  return found;
}

}  // namespace cell
