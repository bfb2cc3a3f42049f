#include "reference-sandbox/workspace/git_units.h"

#include <algorithm>

#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/repository.h"

namespace workspace {

GitUnits::GitUnits(const Session& session) : tops_(session.notes().all("tree")) {}

const GitUnits::Directory& GitUnits::find(const std::string& path) {
  if (const auto known = directories_.find(path); known != directories_.end()) {
    return known->second;
  }
  const bool is_top = path == "/" || std::ranges::count(tops_, path) > 0;
  Directory found = is_top ? Directory{} : find(cell::parent_of(path));
  found.position =
      found.position.enter(is_top ? "" : path.substr(path.rfind('/') + 1), is_git_directory(path));
  if (found.position.is_inside() && found.git_directory.empty()) {
    found.git_directory = path;
  }
  return directories_[path] = std::move(found);
}

const std::string& GitUnits::directory_of(const std::string& path) {
  if (const auto named =
          path.ends_with("/.git") ? repository_at(cell::parent_of(path)) : std::nullopt) {
    return find(named->git_directory).git_directory;
  }
  return find(OpenPlace(path).look().is_directory() ? path : cell::parent_of(path)).git_directory;
}

bool GitUnits::is_object(const std::string& path) {
  return find(cell::parent_of(path)).position.has_objects();
}

void GitUnits::leave(const Change& change) {
  const auto name = change.path.substr(change.path.rfind('/') + 1);
  const GitPosition& position = find(cell::parent_of(change.path)).position;
  const GitRole role = position.role_of(name, S_IFREG);
  if (role == GitRole::Data || role == GitRole::Steps || (position.is_top() && name == "index")) {
    leave_all_in(directory_of(change.path));
  }
}

bool GitUnits::is_left(const Change& change) {
  const bool adds_object = change.other != Change::Other::Nothing && is_object(change.path);
  const bool is_hook_or_setting =
      change.state == Change::State::Held && change.reason == Reason::Runs;
  return !left_.empty() && !adds_object && !is_hook_or_setting &&
         left_.contains(directory_of(change.path));
}

}  // namespace workspace
