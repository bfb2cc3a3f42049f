// What a cell needs of git that is not in its workspace.

#include <algorithm>
#include <cstdlib>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/rules.h"
#include "reference-sandbox/workspace/workspace.h"

namespace workspace {
namespace {

using cell::Mount;

/// As the system's file, so that the repository's own settings and the cell's come after it.
void add_personal_settings(cell::Plan& plan, const std::optional<Repository>& repository) {
  Settings settings;
  for (auto& [key, value] : personal_configuration(repository, Includes::ThatApply).settings) {
    if (matches_whole(Rule::GitPersonal, key)) {
      settings[key] = {std::move(value)};
    }
  }
  if (!settings.empty()) {
    cell::add_mount(plan, {Mount::Kind::File, "/etc/gitconfig", with_settings("", settings)});
  }
}

/// Anyone can write a `.git` file that names another's repository, so that has to agree.
bool is_acknowledged(const Repository& repository) {
  const auto& [work_tree, directory, common_directory] = repository;
  const auto text = [](const std::string& file) {
    return common::try_read_file(file, kLargestGitText).value_or("");
  };
  if (directory != common_directory) {
    return cell::parent_of(directory) == common_directory + "/worktrees" &&
           cell::trace_path(common::trim(text(directory + "/gitdir")), directory).end ==
               work_tree + "/.git";
  }
  auto settings = parse_settings(text(directory + "/config")).value_or(Settings{});
  return std::ranges::any_of(settings["core.worktree"], [&](const std::string& path) {
    return cell::trace_path(path, repository.git_directory).end == repository.work_tree;
  });
}

/// A repository above the workspace is taken in only if the user is plainly working in it.
bool is_meant(const Repository& repository, const std::string& workspace) {
  const char* home = std::getenv("HOME");
  if ((home != nullptr && cell::is_within(cell::trace_path(home).end, repository.work_tree)) ||
      OpenPlace(repository.work_tree).look().owner.user != OpenPlace(workspace).look().owner.user) {
    return false;
  }
  const auto prefix = workspace.substr(repository.work_tree.size() + 1) + "/";
  const GitIndex index = read_index(repository);
  const auto below = index.lower_bound(prefix);
  if (below != index.end() && below->first.starts_with(prefix)) {
    return true;
  }
  for (auto above = workspace; above != repository.work_tree; above = cell::parent_of(above)) {
    if (is_ignored_directory(above)) {
      return false;
    }
  }
  return cell::trace_path(cell::absolute_path(".")).end == workspace;
}

/// Whether the user has said how the cell is to see this directory or a part of it.
bool is_spoken_for(const cell::Plan& plan, const std::string& path) {
  return std::ranges::any_of(plan.mounts, [&](const Mount& mount) {
    return mount.kind == Mount::Kind::Host && !mount.layered && mount.as_owner &&
           (mount.path == path || (mount.writable && cell::is_within(path, mount.path)));
  });
}

void add_layered(cell::Plan& plan, const std::string& path) {
  cell::add_mount(plan, {.kind = Mount::Kind::Host,
                         .path = path,
                         .source = path,
                         .writable = true,
                         .as_owner = true,
                         .layered = true});
}

}  // namespace

void add_repository(cell::Plan& plan) {
  if (std::ranges::none_of(plan.mounts, &Mount::layered)) {
    return;
  }
  check_unprotected(plan.workspace_policy);
  const auto repository = repository_around(plan.workspace);
  add_personal_settings(plan, repository);
  if (!repository || !plan.workspace_policy.repository ||
      cell::is_within(plan.workspace, repository->common_directory)) {
    return;
  }
  const std::string& top = repository->work_tree;
  const bool is_elsewhere = !cell::is_within(repository->common_directory, top);
  if (is_elsewhere && !is_acknowledged(*repository)) {
    return;
  }
  if (top != plan.workspace) {
    if (is_spoken_for(plan, top) || !is_meant(*repository, plan.workspace)) {
      return;
    }
    std::erase_if(plan.mounts, [](const Mount& mount) { return mount.layered; });
    add_layered(plan, top);
  }
  if (is_elsewhere && !is_spoken_for(plan, repository->common_directory)) {
    add_layered(plan, repository->common_directory);
  }
  if (top != plan.workspace || is_elsewhere) {
    for (const auto& path : plan.hidden) {
      cell::hide_path(plan, path);
    }
  }
}

}  // namespace workspace
