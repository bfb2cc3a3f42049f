// A sweep's work on those of git's files whose contents matter.

#include <algorithm>
#include <filesystem>

#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/rules.h"
#include "reference-sandbox/workspace/sweep.h"

namespace workspace {
namespace {

/// Where a path leads from `base`, if it takes no detour and no link. It need not exist.
std::optional<std::string> plain_way(const std::string& base, const std::filesystem::path& named) {
  const std::string path = (base / named).lexically_normal();
  const bool is_plain = !named.empty() && named == named.lexically_normal() &&
                        !path.ends_with('/') && cell::trace_path(path).links.empty();
  return is_plain ? std::optional(path) : std::nullopt;
}

std::string keys_of(const Settings& settings) {
  std::vector<std::string> keys;
  for (const auto& [key, values] : settings) {
    keys.push_back(key);
  }
  return common::shorten(common::join(keys, ", "), 200);
}

}  // namespace

GitRole Sweep::role_of(const Spot& spot) const {
  const GitRole role = spot.level.git.role_of(
      spot.name, spot.cell.exists() || !spot.host.is_directory() ? spot.cell.mode : spot.host.mode);
  const bool is_vetted = role > GitRole::Transient;
  return is_vetted && !parts_.guards.guards_git() ? GitRole::Data : role;
}

/// For the files that are harmless only with certain contents, which it reads into the source.
bool Sweep::vet(Spot& spot, Source& source) {
  const GitRole role = role_of(spot);
  const bool is_git_file = parts_.guards.guards_git() && ends_like(spot.name, ".git");
  if (!spot.cell.exists() ||
      (!is_git_file && role != GitRole::Steps && role != GitRole::CommonDirectory)) {
    return true;
  }
  const std::string& text = source.text.emplace(spot.in_layer().read(kLargestGitText));
  if (!spot.cell.is_file() || text.size() != spot.cell.size) {
    return false;
  }
  return is_git_file              ? admits_git_file(spot, text)
         : role == GitRole::Steps ? has_only_plain_steps(text)
                                  : text == "../..\n";
}

/// The work tree above `level` whose repository has that git directory in this part of its own.
std::optional<std::string> Sweep::owner_of(const Level& level, const std::string& git_directory,
                                           const char* part) {
  for (const Level* above = level.parent; above != nullptr; above = above->parent) {
    const auto repository = repository_at(above->path);
    if (repository && git_directory.starts_with(repository->common_directory + part)) {
      return above->path;
    }
  }
  return std::nullopt;
}

/// A `.git` file may name only a git directory whose changes are vetted, by a way that the cell
/// cannot redirect later: inside the repository of a directory above it.
bool Sweep::admits_git_file(Spot& spot, const std::string& text) {
  const Level& level = spot.level;
  const auto path = plain_way(level.path, git_file_target(text).value_or(""));
  if (!path || !(owner_of(level, *path, "/modules/") || owner_of(level, *path, "/worktrees/")) ||
      !is_git_directory(*path)) {
    return false;
  }
  const Repository repository = repository_with(level.path, *path);
  const auto configured = configured_work_tree(repository);
  return (!configured || (configured->links.empty() && configured->end == level.path)) &&
         parts_.guards.admit(repository, tree_.top);
}

/// A submodule's `core.worktree` may be unset, or name an ordinary directory of its superproject.
bool Sweep::admits_work_tree(Spot& spot, const std::vector<std::string>& values) {
  const Level& level = spot.level;
  const auto owner = owner_of(level, level.path, "/modules/");
  if (!owner || spot.name != "config" || values.size() != 1) {
    return owner && values.empty();
  }
  const auto path = plain_way(level.path, values.front());
  Guards& guards = parts_.guards;
  if (!path || !path->starts_with(*owner + "/") || !cell::is_within(*path, tree_.scope) ||
      guards.covers(*path, tree_.top)) {
    return false;
  }
  for (auto each = *path; each != *owner; each = cell::parent_of(each)) {
    if (ends_like(each, ".git") || is_git_directory(each)) {
      return false;
    }
  }
  guards.bar_links_at(*path);
  return guards.admit(repository_with(*path, level.path), tree_.top);
}

/// `git status` rewrites the index. That is no change, and must not replace one.
void Sweep::visit_index(Spot& spot) {
  Agreement& agreed = spot.agreed;
  const auto note_staged = [&] {
    if (agreed.staged == 0 && spot.on_host().look().stamp() == agreed.host) {
      const uint64_t staged = staged_in(spot.on_host(), spot.path);
      agreed.staged = spot.on_host().look().stamp() == agreed.host ? staged : 0;
    }
  };
  note_staged();
  if (agreed.staged != 0 && spot.cell_has_changed()) {
    if (staged_in(spot.in_layer(), spot.path) == agreed.staged) {
      agreed.cell = spot.cell.stamp();
      agreed.cell_changed = spot.cell.changed;
      put_on_record(spot);
    } else if (spot.host_has_changed() && staged_in(spot.on_host(), spot.path) == agreed.staged) {
      agreed.host = spot.host.stamp();
    }
  }
  carry_file(spot);
  note_staged();
}

/// Git's configuration is carried key by key, so that a harmless one need not wait for another.
void Sweep::visit_config(Spot& spot) {
  Agreement& agreed = spot.agreed;
  const auto host_text = spot.host.exists() ? spot.on_host().read(kLargestGitText + 1) : "";
  const auto own = parse_settings(spot.in_layer().read(kLargestGitText + 1));
  const auto shown = parse_settings(without_credentials(host_text));
  // Git never removes this key, so a file without it is no edit of the host's.
  constexpr const char* kFormat = "core.repositoryformatversion";
  if (!own || !shown || (spot.host.exists() && !spot.host.is_file()) ||
      (spot.cell_has_changed() && shown->contains(kFormat) && !own->contains(kFormat))) {
    if (spot.cell_has_changed() && !same_contents(spot.in_layer(), spot.on_host())) {
      hold(spot, Reason::Runs);
    }
    return;
  }
  if (!agreed.settings && !spot.host_has_changed()) {
    agreed.settings = shown;
  }
  const auto reason = reason_to_hold(spot);
  ConfigMerge merge =
      merge_settings(*shown, agreed.settings, *own, [&](const auto& key, const auto& values) {
        return key == "core.worktree" ? admits_work_tree(spot, values) : is_harmless(key, values);
      });
  std::erase_if(merge.held, [&, real = *parse_settings(host_text)](const auto& setting) {
    return real.contains(setting.first) && real.at(setting.first) == setting.second;
  });
  const bool needs_care = !merge.held.empty();
  if (reason) {
    merge.held.merge(merge.harmless);
  }
  const auto passed = with_settings(host_text, merge.harmless);
  const bool host_had_changed = spot.host_has_changed();
  Source source{spot.in_layer(), spot.host.exists() ? spot.host : spot.cell, passed};
  if (passed != host_text) {
    need_host(spot.level);
    const auto stamp = parts_.writer.put(spot.target(), source);
    if (!stamp) {
      hold(spot, Reason::Conflict);
      return;
    }
    spot.host = spot.on_host().look();
    static_cast<Stamp&>(spot.host) = *stamp;
  }
  if (is_last()) {
    if (!merge.held.empty()) {
      source.text = with_settings(passed, merge.held);
      parts_.writer.hold(spot.target(), source, needs_care ? Reason::Runs : *reason,
                         keys_of(merge.held));
    }
    return;
  }
  // The next changes count from the cell's settings, but for those that are held.
  Settings base = *own;
  const auto visible = without_credentials(passed);
  Settings hosts = *parse_settings(visible);
  for (const auto& [key, values] : merge.held) {
    base[key] = agreed.settings ? (*agreed.settings)[key] : std::vector<std::string>();
  }
  if (host_had_changed) {
    pull(spot, with_settings(visible, merge.held));
    if (spot.host_has_changed()) {
      agreed.settings = base;
      return;
    }
    for (const auto& [key, values] : merge.held) {
      hosts[key] = base[key];
    }
    base = hosts;
  } else {
    agree(spot, spot.cell, spot.host);
  }
  agreed.settings = base;
  agreed.was_open = !merge.held.empty();  // So that the last sweep comes back to it.
}

}  // namespace workspace
