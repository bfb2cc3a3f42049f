#include "reference-sandbox/workspace/git_rules.h"

#include <algorithm>

#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/git_config.h"
#include "reference-sandbox/workspace/rules.h"

namespace workspace {
namespace {

bool has_name(int host, const std::vector<std::string>& added, const char* name) {
  const auto is_same = [&](const std::string& each) {
    return ::strcasecmp(each.c_str(), name) == 0;
  };
  return std::ranges::any_of(added, is_same) || Place{host, name}.look().exists();
}

}  // namespace

GitPosition GitPosition::enter(const std::string& name, bool has_markers) const {
  const bool starts_one = !path_                           ? has_markers || ends_like(name, ".git")
                          : path_->starts_with("modules/") ? has_markers
                                                           : path_ == "worktrees/";
  GitPosition inner = *this;
  if (starts_one) {
    inner.path_ = "";
    inner.is_linked_ = path_ == "worktrees/";
  } else if (path_) {
    *inner.path_ += common::lowercase(name) + "/";
  }
  return inner;
}

GitRole GitPosition::role_of(const std::string& name, mode_t mode) const {
  if (!path_) {
    return GitRole::None;
  }
  const auto path = *path_ + common::lowercase(name);
  if (match_end(Rule::GitTransient, name) != nullptr) {
    // "Cargo.lock" is somebody's work, in a directory that may only look like git's.
    const bool is_foreign = ends_like(name, "*.lock") &&
                            role_of(name.substr(0, name.rfind('.')), S_IFREG) == GitRole::Runs;
    return is_foreign ? GitRole::Runs : GitRole::Transient;
  }
  // With these, "logs" or "refs/remotes/origin" would be a git directory that nothing vets. A
  // branch may be named "objects", so among refs the sweep looks at the whole directory.
  const bool is_ref = path.starts_with("refs/") || path.starts_with("logs/refs/");
  const bool nests = (!is_top() || (is_linked_ && path != "commondir")) && path != "lfs/objects" &&
                     !path.starts_with("modules/") &&
                     ((ends_like(name, "objects") && !is_ref) || ends_like(name, "commondir"));
  if (nests || (mode != 0 && !S_ISDIR(mode) && !S_ISREG(mode))) {
    return GitRole::Runs;
  }
  if (S_ISDIR(mode)) {
    return GitRole::Data;  // It is judged by what it holds.
  }
  if (path == "config" || path == "config.worktree") {
    return GitRole::Config;
  }
  if (path == "commondir" && is_linked_) {
    return GitRole::CommonDirectory;
  }
  if (!matches_start(Rule::GitData, path) || matches_start(Rule::GitRuns, path)) {
    return GitRole::Runs;
  }
  return matches_start(Rule::GitSteps, path)         ? GitRole::Steps
         : matches_start(Rule::GitBookkeeping, path) ? GitRole::Bookkeeping
                                                     : GitRole::Data;
}

bool is_git_marker(std::string_view name) {
  return ends_like(name, "head") || ends_like(name, "objects") || ends_like(name, "refs") ||
         ends_like(name, "commondir");
}

bool has_objects_and_refs(int host, const std::vector<std::string>& added) {
  return has_name(host, added, "objects") && has_name(host, added, "refs");
}

bool has_git_markers(int host, const std::vector<std::string>& added) {
  return has_name(host, added, "HEAD") &&
         (has_name(host, added, "commondir") || has_objects_and_refs(host, added));
}

bool is_git_directory(const std::string& path) {
  return has_git_markers(cell::try_open_exactly(AT_FDCWD, path, O_PATH | O_DIRECTORY).get(), {});
}

bool is_harmless_as_git_directory(int host) {
  const auto is_harmless_entry = [](const GitPosition& position, const Place& place,
                                    const auto& recurse) -> bool {
    const Entry entry = place.look();
    const GitRole role = position.role_of(place.name, entry.mode);
    if (role == GitRole::Config) {
      const auto settings = parse_settings(place.read(kLargestGitText + 1));
      return settings && std::ranges::all_of(*settings, [](const auto& setting) {
               return is_harmless(setting.first, setting.second);
             });
    }
    if (!entry.is_directory() || role == GitRole::Runs) {
      return role != GitRole::Runs && role != GitRole::Steps;
    }
    const auto inside = place.open_directory();
    const auto inner = position.enter(place.name, has_git_markers(inside.get(), {}));
    return (inner.is_top() || !has_objects_and_refs(inside.get(), {})) &&
           std::ranges::all_of(names_in(inside.get()), [&](const std::string& name) {
             return recurse(inner, Place{inside.get(), name}, recurse);
           });
  };
  const auto top = GitPosition().enter("", true);
  return std::ranges::all_of(names_in(host), [&](const std::string& name) {
    return is_harmless_entry(top, Place{host, name}, is_harmless_entry);
  });
}

bool has_only_plain_steps(std::string_view text) {
  return std::ranges::none_of(common::split(text, '\n'), [](const std::string& line) {
    const auto step = common::trim(line);
    return step.starts_with('x') || step.starts_with("exec");
  });
}

}  // namespace workspace
