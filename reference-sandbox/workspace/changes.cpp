#include "reference-sandbox/workspace/changes.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/tree_walk.h"
#include "reference-sandbox/workspace/git_units.h"
#include "reference-sandbox/workspace/host_writer.h"
#include "reference-sandbox/workspace/repository.h"

namespace workspace {

using Other = Change::Other;

namespace {

constexpr const char* kChangedSince = "the host has changed it since";

Version other_version(const Session& session, const Change& change) {
  const Place place = session.kept(change.number);
  if (change.other == Other::Kept) {
    const Entry entry = place.look();
    return {place, entry, !entry.exists()};
  }
  return {{},
          {{change.other == Other::Directory ? change.directory_mode : 0}},
          change.other == Other::Lost};
}

void for_all_below(const Place& top, const std::string& path,
                   const std::function<void(const std::string&, const Version&)>& visit) {
  if (const auto directory = top.open_directory()) {
    cell::walk_tree(directory.get(), {[&](const cell::TreeEntry& found) {
                                        const Place place{found.parent, found.name};
                                        visit(cell::child_of(path, found.path),
                                              {place, place.look()});
                                        return cell::WalkStep::Continue;
                                      },
                                      [](const std::string&) {}});
  }
}

/// The inode does not count: undo may have put back a copy.
bool has_changed_since(const Change& change) {
  const OpenPlace place(change.path);
  const Entry now = place.look();
  const Stamp& then = change.host;
  return (now.mode != then.mode || now.size != then.size ||
          (now.is_file() && now.modified != then.modified)) &&
         (change.staged == 0 || change.staged != staged_in(place, change.path));
}

void make_parents(HostWriter& writer, const std::string& path) {
  const auto parent = cell::parent_of(path);
  if (parent != "/" && !OpenPlace(parent).look().exists()) {
    make_parents(writer, parent);
    writer.put_directory({OpenPlace(parent), parent, {}}, kUsualDirectoryMode);
  }
}

/// Makes the host have a version. False if the host is using or changing what is there.
bool install(HostWriter& writer, const std::string& path, const Version& version) {
  if (version.entry.exists()) {
    make_parents(writer, path);
  }
  const OpenPlace place(path);
  Target target{place, path, place.look()};
  if (!version.entry.exists()) {
    return !target.was.exists() || writer.remove(target);
  }
  if (target.place.directory < 0) {
    throw common::Error("a file or a link is in the way");
  }
  if (target.was.exists() && target.was.is_directory() != version.entry.is_directory()) {
    if (!writer.remove(target)) {
      return false;
    }
    target.was = {};
  }
  const Source source{version.place, version.entry, std::nullopt, true};
  if (!version.entry.is_directory()) {
    return writer.put(target, source).has_value();
  }
  if (!target.was.exists() && version.place.directory >= 0 && writer.put_tree(target, source)) {
    return true;
  }
  writer.put_directory(target, version.entry.mode);
  bool is_whole = true;
  const auto inside = version.place.open_directory();
  for (const auto& name : names_in(inside.get())) {
    const Place inner{inside.get(), name};
    is_whole = install(writer, cell::child_of(path, name), {inner, inner.look()}) && is_whole;
  }
  return is_whole;
}

/// Whether the host has put something into a directory of which these are all the cell's changes.
bool has_hosts_entries(const std::string& directory, const std::vector<Change>& applied) {
  bool is_found = false;
  for_all_below(OpenPlace(directory), directory, [&](const std::string& path, const Version& now) {
    is_found = is_found || (!now.entry.is_directory() &&
                            !std::ranges::binary_search(applied, path, {}, &Change::path));
  });
  return is_found;
}

/// `undone` has the number of the first change to forget for each path. An earlier one stays if the
/// host is back at its result, so that it can be undone next.
void forget_undone(Session& session, std::map<std::string, size_t> undone) {
  const auto forget = [&] {
    for (const Change& change : session.changes()) {
      if (const auto first = undone.find(change.path); change.state == Change::State::Applied &&
                                                       first != undone.end() &&
                                                       change.number >= first->second) {
        session.drop(change.number);
      }
    }
  };
  forget();
  for (const Change& earlier : applied_changes(session)) {
    if (!has_changed_since(earlier)) {
      undone.erase(earlier.path);
    }
  }
  std::ranges::fill(std::views::values(undone), 0);
  forget();
}

/// Git touches an object that it finds it has already.
bool is_same_object(const Session& session, GitUnits& git, const Change& change) {
  return change.other == Other::Kept && git.is_object(change.path) &&
         same_contents(session.kept(change.number), OpenPlace(change.path));
}

/// Sets aside the changes that cannot be made, and those that make no sense without them.
Outcome sift(std::vector<Change>& changes, GitUnits& git, const auto& objection_to) {
  Outcome outcome;
  std::erase_if(changes, [&](const Change& change) {
    const std::string why = objection_to(change);
    if (!why.empty()) {
      outcome.refused.push_back({change.path, why});
      git.leave(change);
    }
    return !why.empty();
  });
  std::set<std::string> left;
  std::erase_if(changes, [&](const Change& change) {
    const bool is_left = git.is_left(change);
    if (is_left && left.insert(git.directory_of(change.path)).second) {
      outcome.refused.push_back({git.directory_of(change.path),
                                 "git's state goes as a whole, and the host has changed it"});
    }
    return is_left;
  });
  return outcome;
}

}  // namespace

bool is_conflict(const Change& change) {
  return change.reason == Reason::Conflict || change.reason == Reason::Displaced;
}

std::string shown_path(const Session& session, const std::string& path) {
  const auto prefix = session.workspace() + "/";
  return path.starts_with(prefix) ? path.substr(prefix.size()) : path;
}

std::string_view verb_of(const Change& change) {
  return change.other == Other::Nothing ? "remove" : change.host.exists() ? "change" : "make";
}

std::string describe_change(const Session& session, const Change& change) {
  return common::printable_line(common::concat(
      verb_of(change), " ", shown_path(session, change.path), change.directory_mode != 0 ? "/" : "",
      " (", explain(change.reason), change.detail.empty() ? "" : ": ", change.detail, ")"));
}

std::vector<Change> applied_changes(const Session& session) {
  std::map<std::string, Change> by_path;
  for (const Change& change : session.changes()) {
    if (change.state != Change::State::Applied) {
      continue;
    }
    const auto earlier = by_path.find(change.path);
    if (change.other == Other::Own && earlier != by_path.end()) {
      earlier->second.host = change.host;
      earlier->second.staged = change.staged;
      earlier->second.whole_since = change.whole_since;
    } else {
      by_path[change.path] = change;
    }
  }
  std::vector<Change> changes;
  for (auto& [path, change] : by_path) {
    if (change.host.exists() || change.other != Other::Nothing) {
      changes.push_back(std::move(change));
    }
  }
  return changes;
}

std::vector<Change> undoable_changes(const Session& session) {
  std::map<std::string, Change> by_path;
  // In the order of paths, so a directory comes before what the cell had removed from an earlier
  // one.
  for (Change& change : applied_changes(session)) {
    if (const auto inner = by_path.find(change.path);
        inner != by_path.end() && !change.host.exists()) {
      change.host = inner->second.host;
    }
    if (change.whole_since != 0) {
      for_all_below(
          OpenPlace(change.path), change.path, [&](const std::string& path, const Version& now) {
            if (now.entry.is_directory() || now.entry.changed <= change.whole_since) {
              by_path[path] = {.path = path, .host = now.entry.stamp(), .number = SIZE_MAX};
            }
          });
    }
    by_path[change.path] = change;
  }
  const auto changes = std::views::values(by_path);
  return {changes.begin(), changes.end()};
}

void compare(const Session& session, const Change& change, const Comparison& on_each) {
  const OpenPlace place(change.path);
  const bool is_held = change.state == Change::State::Held;
  const Version host{place, is_held || change.host.exists() ? place.look() : Entry{}};
  const Version other = other_version(session, change);
  const Version& after = is_held ? other : host;
  on_each(change.path, is_held ? host : other, after);
  if (is_held ? other.entry.is_directory() : change.whole_since != 0) {
    for_all_below(after.place, change.path, [&](const std::string& path, const Version& inner) {
      const OpenPlace there(path);
      on_each(path, is_held ? Version{there, there.look()} : Version{}, inner);
    });
  }
}

Outcome apply(Session& session, std::vector<Change> held, Insistence insistence) {
  GitUnits git(session);
  std::erase_if(held, [&](const Change& change) {
    const bool is_there = is_same_object(session, git, change);
    if (is_there) {
      session.drop(change.number);
    }
    return is_there;
  });
  Outcome outcome = sift(held, git, [&](const Change& change) -> std::string {
    if (other_version(session, change).is_lost) {
      return "its contents were not kept";
    }
    if (is_conflict(change)) {
      return insistence == Insistence::None ? "it is a conflict; name the path to take this version"
                                            : "";
    }
    const Entry now = OpenPlace(change.path).look();
    const bool loses_nothing = now.is_directory() ? change.other == Other::Directory
                               : now.exists()     ? false
                                                  : change.other == Other::Nothing;
    return insistence != Insistence::Forced && !loses_nothing && has_changed_since(change)
               ? std::string(kChangedSince) + "; --force overrides that"
               : "";
  });
  // Removals from the bottom up, and then the rest from the top down.
  std::ranges::stable_sort(held, {}, &Change::path);
  const auto rest = std::ranges::stable_partition(
      held, [](const Change& change) { return change.other == Other::Nothing; });
  std::reverse(held.begin(), rest.begin());
  HostWriter writer(session);
  writer.keep_own_versions();
  for (const Change& change : held) {
    try {
      if (install(writer, change.path, other_version(session, change))) {
        session.drop(change.number);
        ++outcome.done;
      } else {
        outcome.refused.push_back({change.path, "it is in use, or a directory that is not empty"});
      }
    } catch (const common::Error& error) {
      outcome.refused.push_back({change.path, error.what()});
    }
  }
  return outcome;
}

Outcome undo(Session& session, std::vector<Change> chosen) {
  GitUnits git(session);
  std::set<std::string> made_repositories;
  for (const Change& change : chosen) {
    if (change.other == Other::Nothing && git.directory_of(change.path) == change.path) {
      made_repositories.insert(change.path);
      if (has_hosts_entries(change.path, chosen)) {
        git.leave_all_in(change.path);
      }
    }
  }
  // A later commit of the host's may need these, so they stay.
  const auto objects = std::ranges::stable_partition(chosen, [&](const Change& change) {
    return (change.other != Other::Nothing && !is_same_object(session, git, change)) ||
           !git.is_object(change.path) || made_repositories.contains(git.directory_of(change.path));
  });
  const std::vector<Change> new_objects(objects.begin(), objects.end());
  chosen.erase(objects.begin(), objects.end());
  Outcome outcome = sift(chosen, git, [&](const Change& change) -> std::string {
    if (other_version(session, change).is_lost) {
      return "the host's version was too large to keep";
    }
    return has_changed_since(change) ? kChangedSince : "";
  });
  HostWriter writer(session);
  writer.keep_own_versions();
  std::map<std::string, size_t> undone;
  for (const Change& change : new_objects) {
    // Git prunes what no ref leads to, and applying the refs again would need it.
    if (const OpenPlace place(change.path); place.look().is_file() && !git.is_left(change)) {
      writer.hold({place, change.path, {}}, {place, place.look(), std::nullopt, true},
                  Reason::Undone);
    }
    undone[change.path] = 0;
  }
  const auto take_back = [&](const Change& change) {
    try {
      const OpenPlace place(change.path);
      const Version before = other_version(session, change);
      const Entry now = place.look();
      const size_t first = session.changes().size();
      writer.hold({before.place, change.path, before.entry},
                  {place, now, std::nullopt, !now.is_directory()}, Reason::Undone);
      if (install(writer, change.path, before)) {
        undone[change.path] = change.number == SIZE_MAX ? 0 : change.number;
        ++outcome.done;
        return;
      }
      session.drop(first);
      if (!now.is_directory()) {
        outcome.refused.push_back({change.path, "it is in use"});
      }
    } catch (const common::Error& error) {
      outcome.refused.push_back({change.path, error.what()});
    }
  };
  // What was made goes from the bottom up, and then what was there comes back from the top down.
  for (const Change& change : std::views::reverse(chosen)) {
    if (change.other == Other::Nothing) {
      take_back(change);
    }
  }
  for (const Change& change : chosen) {
    if (change.other != Other::Nothing) {
      take_back(change);
    }
  }
  forget_undone(session, std::move(undone));
  return outcome;
}

}  // namespace workspace
