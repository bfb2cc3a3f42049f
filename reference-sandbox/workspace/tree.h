#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reference-sandbox/workspace/entry.h"
#include "reference-sandbox/workspace/git_config.h"

namespace workspace {

/// What the cell and the host last agreed on for one name. A side whose stamp differs has changed.
struct Agreement {
  /// Stands for a version that was never seen, so it differs from every other.
  static constexpr Stamp kUnseen{.mode = S_IFSOCK};

  bool is_known = false;
  Stamp cell;
  Stamp host;
  /// Either side can set a file's other times back. 0 if it is yet to be read.
  Time cell_changed = 0;
  Time host_changed = 0;
  /// The cell had it open, and could write through a mapping without any time changing.
  bool was_open = false;
  bool has_waited = false;
  /// When the cell's version last went to the host, and the host's came to the cell.
  Time carried = 0;
  Time pulled = 0;
  /// That side's change may have been made in ignorance of the other's version.
  bool cell_crossed = false;
  bool host_crossed = false;
  /// The journal says that the cell's version needs no carrying.
  bool is_on_record = false;
  /// For git's index: its staged_in(). 0 if it is yet to be read.
  uint64_t staged = 0;
  /// For git's configuration: what the cell's next changes are measured from.
  std::optional<Settings> settings;

  /// For a directory: the cell has seen the host's changes in it up to this time.
  std::optional<Time> fresh;
  /// All that the cell could see in it is among `children`, so the rest is new on the host.
  bool is_complete = false;
  std::optional<bool> is_build_output;
  bool is_carried_last = false;
  std::map<std::string, Agreement> children;
};

/// A host directory, and the layer in which a cell's changes to it collect.
struct Tree {
  std::string top;
  /// The part in which the cell's changes are wanted.
  std::string scope;
  /// There is no overlay: the layer is a whole copy, and the cell uses it directly.
  bool is_copy = false;
  /// Paths on which the cell has other mounts.
  std::vector<std::string> covered;
  /// Who has to write through the view, if not this process's user.
  std::optional<uid_t> cell_id;

  common::UniqueFd host;
  common::UniqueFd layer;
  /// The tree as the cell has it. The layer is read directly, but its names change only this way.
  common::UniqueFd view;

  /// When the cell could first see it; 0 while a copy is being filled.
  Time launched = 0;
  Agreement agreed;
  /// For a file of the layer that has lost a name, by its inode and time since: its time before.
  std::map<std::pair<uint64_t, Time>, Time> relinked;
  /// When each of these was last found stale; see stale_names.h.
  std::map<std::string, Time> stale;
};

/// False once the host has moved or removed it. Secrets and guards go by paths.
bool is_in_place(const Tree& tree);

/// The path from the top of the layer, the view or the host. Nothing unless it is below an overlay.
std::optional<std::string> path_in_overlay(const Tree& tree, const std::string& path);

/// Whether an entry of a view has the inode number of one that lies under it.
bool has_number_of(int shown, int real);

/// Whether a directory of a layer hides the host's of the same name.
bool is_opaque(int directory);
void make_opaque(int directory);
bool can_be_opaque(int directory);
/// Without this, a directory's whiteouts show in the cell once the host has removed its own.
void mark_as_copied(int directory);

}  // namespace workspace
