#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reference-sandbox/workspace/store.h"

// What can be done with the changes of a session that is closed and locked.
namespace workspace {

[[nodiscard]] bool is_conflict(const Change& change);

/// Relative to the workspace, if it is inside.
std::string shown_path(const Session& session, const std::string& path);
/// "make", "change" or "remove", for a held change.
std::string_view verb_of(const Change& change);
/// One line for a terminal: the path, what would happen to it, and why that is held.
std::string describe_change(const Session& session, const Change& change);

/// For each path, one change that leads from the host's own last version to the cell's.
std::vector<Change> applied_changes(const Session& session);
/// The same, with one for each entry of a directory that was applied whole, unless the host has
/// changed that entry. In the order of their paths.
std::vector<Change> undoable_changes(const Session& session);

/// One version of a file, link or directory. `entry` says whether there is one.
struct Version {
  Place place;
  Entry entry;
  /// It existed, but was not kept.
  bool is_lost = false;
};
using Comparison =
    std::function<void(const std::string& path, const Version& before, const Version& after)>;
/// Calls back for a held change or one of applied_changes(); for a whole directory, for all in it.
void compare(const Session& session, const Change& change, const Comparison& on_each);

struct Refusal {
  std::string path;
  std::string why;
};
struct Outcome {
  size_t done = 0;
  std::vector<Refusal> refused;
};

enum class Insistence {
  None,
  Named,   ///< Conflicts are applied too.
  Forced,  ///< So are changes to what the host has changed since.
};
Outcome apply(Session& session, std::vector<Change> held, Insistence insistence);

/// For some of undoable_changes(): gives the host its own versions back, and holds the cell's.
/// Leaves what the host has changed since.
Outcome undo(Session& session, std::vector<Change> chosen);

}  // namespace workspace
