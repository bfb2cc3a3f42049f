#include "reference-sandbox/workspace/secrets.h"

#include <algorithm>

#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/git_rules.h"
#include "reference-sandbox/workspace/rules.h"

namespace workspace {
namespace {

/// Of a larger file, only this much is searched for a credential.
constexpr size_t kLargestVetted = kLargestGitText;

/// Not "site.git", which can hold work trees.
bool is_git_name(std::string_view name) { return name == ".git"; }
bool is_package_name(std::string_view name) { return match_end(Rule::Packages, name) != nullptr; }

bool is_within_any(const std::string& path, const std::vector<std::string>& tops) {
  return std::ranges::any_of(tops, [&](const auto& top) { return cell::is_within(path, top); });
}

bool has_secret_name(const std::string& path) {
  return match_end(Rule::Secret, path) != nullptr && match_end(Rule::Template, path) == nullptr;
}

/// For a file with a secret's name.
Sight sight_by_contents(const std::string& path, const Place& host) {
  std::optional<std::string> text;
  for (const Pattern& pattern : patterns_of(Rule::Secret)) {
    if (!ends_like(path, pattern.text)) {
      continue;
    }
    if (pattern.contents.empty() || !host.open_file()) {
      return {.is_withheld = true};
    }
    text = text ? text : host.read(kLargestVetted + 1);
    if (text->find(pattern.contents) != std::string::npos) {
      return {.is_withheld = true};
    }
  }
  return {.text = text && text->size() <= kLargestVetted ? std::move(text) : std::nullopt};
}

bool is_git_settings(const std::string& path, const Place& host) {
  return (host.name == "config" || host.name == "config.worktree") &&
         (ends_like(cell::parent_of(path), ".git") || has_git_markers(host.directory, {}));
}

Sight sight_of_settings(const Place& host) {
  const auto text = host.read(kLargestVetted + 1);
  // What git cannot read cannot be searched for logins either.
  return list_settings(text) ? Sight{.text = without_credentials(text)}
                             : Sight{.is_withheld = true};
}

}  // namespace

Secrets::Secrets(std::string top, std::optional<std::string> scope,
                 const cell::WorkspacePolicy& policy, const std::string& store,
                 const HostWriter* writer)
    : top_(std::move(top)),
      is_git_directory_(!scope),
      scope_(std::move(scope).value_or(top_)),
      shown_(policy.show),
      hidden_(policy.hidden),
      memory_(store, "secrets", scope_),
      writer_(writer) {
  const auto paths = common::split(memory_.read(), '\0');
  known_ = remembered_ = {paths.begin(), paths.end()};
}

bool Secrets::is_hidden(const std::string& path) const { return is_within_any(path, hidden_); }
bool Secrets::is_shown(const std::string& path) const { return is_within_any(path, shown_); }

bool Secrets::hides_below(const std::string& path) const {
  return std::ranges::any_of(hidden_,
                             [&](const std::string& top) { return cell::is_within(top, path); });
}

bool Secrets::is_outside(const std::string& path) const {
  return top_ != scope_ && !cell::is_within(path, scope_) && !cell::is_within(scope_, path) &&
         !cell::is_within(path, top_ + "/.git");
}

/// Whether the directory, or one on the way to it, has such a name. The workspace's own is free.
bool Secrets::lies_in(const std::string& path, bool (*is_such)(std::string_view)) const {
  const auto& start = cell::is_within(path, scope_) ? scope_ : top_;
  return !cell::is_within(scope_, path) &&
         std::ranges::any_of(common::split(path.substr(start.size()), '/'), is_such);
}

bool Secrets::is_in_git(const std::string& path) const {
  return is_git_directory_ || lies_in(path, is_git_name);
}

bool Secrets::may_withhold(const std::string& path) const {
  const auto directory = cell::parent_of(path);
  return has_secret_name(path) && !is_shown(path) && !is_in_git(directory) &&
         !lies_in(directory, is_package_name);
}

Sight Secrets::sight_of(const std::string& path, const Place& host, const Entry& entry) {
  if (!entry.exists() || is_hidden(path)) {
    return {.is_withheld = entry.exists()};
  }
  if (writer_ != nullptr && writer_->is_own(path, entry) && may_withhold(path)) {
    return {};
  }
  Sight sight;
  if (is_outside(path)) {
    sight.is_withheld = host.name != ".git";
  } else if (entry.is_file() && may_withhold(path)) {
    sight = sight_by_contents(path, host);
  } else if (entry.is_file() && is_git_settings(path, host) && !is_shown(path)) {
    return sight_of_settings(host);
  }
  if (sight.is_withheld && is_tracked(path, entry)) {
    return {};
  }
  if (sight.is_withheld) {
    distrust_index_for(path);
  }
  return sight;
}

bool Secrets::is_tracked(const std::string& path, const Entry& entry) {
  if (const auto directory = cell::parent_of(path);
      directory != latest_.directory || file_time() != latest_.time) {
    latest_ = {directory, file_time(), repository_around(directory)};
  }
  const auto& repository = latest_.repository;
  if (!repository) {
    return false;
  }
  Tracked& tracked = tracked_[repository->work_tree];
  const Stamp index = OpenPlace(repository->git_directory + "/index").look().stamp();
  if (index != tracked.index) {
    tracked = {index, read_index(*repository)};
  }
  const auto name = path.substr(repository->work_tree.size() + 1);
  const auto found = tracked.files.find(name);
  if (entry.is_directory()) {
    const auto below = tracked.files.lower_bound(name + "/");
    return found != tracked.files.end() ||
           (below != tracked.files.end() && below->first.starts_with(name + "/"));
  }
  if (found == tracked.files.end()) {
    return false;
  }
  // Only a git that has seen the file knows these.
  if (found->second.inode == static_cast<uint32_t>(entry.inode) &&
      found->second.modified_nanoseconds == entry.modified % kSecond) {
    known_.erase(path);
    return true;
  }
  for (auto each = path; each.size() > top_.size(); each = cell::parent_of(each)) {
    if (known_.contains(each)) {
      return false;
    }
  }
  return true;
}

void Secrets::remember(std::set<std::string> withheld) {
  std::erase_if(withheld, [&](const std::string& path) { return is_hidden(path); });
  if (withheld != remembered_) {
    memory_.write(common::join({withheld.begin(), withheld.end()}, {"\0", 1}));
    remembered_ = std::move(withheld);
  }
}

}  // namespace workspace
