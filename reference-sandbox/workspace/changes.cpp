#include "reference-sandbox/workspace/changes.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/tree_walk.h"
#include "reference-sandbox/workspace/host_writer.h"
#include "reference-sandbox/workspace/rules.h"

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

/// The part of a path after its git directory, if it has one by the usual name.
std::string inside_git(const std::string& path) {
  const size_t start = path.rfind(".git/");
  auto rest = start == std::string::npos ? "" : path.substr(start + 5);
  return rest.starts_with("worktrees/") ? rest.substr(rest.find('/', 10) + 1) : rest;
}

/// The inode does not count: undo may have put back a copy.
bool has_changed_since(const Change& held, const Entry& now) {
  const Stamp& then = held.host;
  if (!now.exists() || (now.is_directory() && held.other == Other::Directory)) {
    return false;
  }
  return now.mode != then.mode || now.size != then.size ||
         (now.is_file() && now.modified != then.modified);
}

void make_parents(HostWriter& writer, const std::string& path) {
  const auto parent = cell::parent_of(path);
  if (parent != "/" && !OpenPlace(parent).look().exists()) {
    make_parents(writer, parent);
    writer.put_directory({OpenPlace(parent), parent, {}}, 0755);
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

/// A directory that was applied whole becomes a change for each entry that the host has left alone.
std::vector<Change> one_by_one(const std::vector<Change>& applied) {
  std::vector<Change> single = applied;
  for (const Change& change : applied) {
    if (change.whole_since != 0) {
      for_all_below(
          OpenPlace(change.path), change.path, [&](const std::string& path, const Version& now) {
            if (now.entry.is_directory() || now.entry.changed <= change.whole_since) {
              single.push_back({.path = path, .host = now.entry.stamp(), .number = SIZE_MAX});
            }
          });
    }
  }
  std::ranges::sort(single, {}, &Change::path);
  return single;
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

std::vector<Refusal> apply(Session& session, std::vector<Change> held, bool force) {
  // Removals from the bottom up, and then the rest from the top down.
  std::ranges::stable_sort(held, {}, &Change::path);
  const auto rest = std::ranges::stable_partition(
      held, [](const Change& change) { return change.other == Other::Nothing; });
  std::reverse(held.begin(), rest.begin());
  HostWriter writer(session);
  writer.keep_own_versions();
  std::vector<Refusal> refused;
  for (const Change& change : held) {
    try {
      const Entry now = OpenPlace(change.path).look();
      const Version version = other_version(session, change);
      if (version.is_lost) {
        refused.push_back({change.path, "its contents were not kept"});
      } else if (!force && !is_conflict(change) && has_changed_since(change, now)) {
        refused.push_back({change.path, std::string(kChangedSince) + "; --force overrides that"});
      } else if (!install(writer, change.path, version)) {
        refused.push_back({change.path, "it is in use, or a directory that is not empty"});
      } else {
        session.drop(change.number);
      }
    } catch (const common::Error& error) {
      refused.push_back({change.path, error.what()});
    }
  }
  return refused;
}

std::vector<Refusal> undo(Session& session, const std::vector<Change>& applied) {
  HostWriter writer(session);
  writer.keep_own_versions();
  std::vector<Refusal> refused;
  std::vector<Change> chosen;
  for (const Change& change : one_by_one(applied)) {
    const auto in_git = inside_git(change.path);
    const Entry now = OpenPlace(change.path).look();
    if (in_git.starts_with("objects") && change.other == Other::Nothing &&
        std::ranges::none_of(applied, [&](const Change& top) {
          return top.other == Other::Nothing && ends_like(top.path, "*.git") &&
                 cell::is_within(change.path, top.path);
        })) {
      continue;  // A later commit of the host's may need it.
    }
    if (other_version(session, change).is_lost) {
      refused.push_back({change.path, "the host's version was too large to keep"});
    } else if (now.stamp() != change.host && in_git != "index") {  // Even git status rewrites that.
      refused.push_back({change.path, kChangedSince});
    } else {
      chosen.push_back(change);
    }
  }
  std::set<std::string> undone;
  const auto take_back = [&](const Change& change) {
    try {
      const OpenPlace place(change.path);
      const Version before = other_version(session, change);
      const Entry now = place.look();
      const size_t first = session.changes().size();
      writer.hold({place, change.path, before.entry},
                  {place, now, std::nullopt, !now.is_directory()}, Reason::Undone);
      if (install(writer, change.path, before)) {
        undone.insert(change.path);
        return;
      }
      session.drop(first);
      if (!now.is_directory()) {
        refused.push_back({change.path, "it is in use"});
      }
    } catch (const common::Error& error) {
      refused.push_back({change.path, error.what()});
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
  for (size_t number = 0; number < session.changes().size(); ++number) {
    const Change& change = session.changes()[number];
    if (change.state == Change::State::Applied &&
        (undone.contains(change.path) || inside_git(change.path).starts_with("objects"))) {
      session.drop(number);
    }
  }
  return refused;
}

}  // namespace workspace
