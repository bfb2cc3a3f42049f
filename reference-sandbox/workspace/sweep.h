#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "reference-sandbox/workspace/git_rules.h"
#include "reference-sandbox/workspace/guards.h"
#include "reference-sandbox/workspace/host_writer.h"
#include "reference-sandbox/workspace/secrets.h"
#include "reference-sandbox/workspace/view_writer.h"

namespace workspace {

enum class Pass {
  Live,      ///< While the cell runs. What is being written, or comes in bulk, may wait.
  Thorough,  ///< While the cell runs. Nothing waits.
  Final,     ///< The cell has ended: what cannot be applied is held.
  Recovery,  ///< As Final, for a cell that was cut off and whose agreements are lost.
};

/// One walk through a tree's layer, which carries each side's changes to the other. It visits only
/// the directories that the cell has changed: elsewhere the overlay shows the host's own files.
///
/// Every decision is taken for the path on the host, and from the very bytes that are written
/// there, so nothing that the cell does meanwhile can slip a change past it.
class Sweep {
 public:
  struct Parts {
    Tree& tree;
    Secrets& secrets;
    Guards& guards;
    HostWriter& writer;
    Session& session;
    /// Directories of the host that guards have yet to learn from.
    std::set<std::string>& leads;
    /// The cell's changes are only proposed.
    bool is_review;
  };

  /// The cell's view has shown the host's changes since `fresh`. In a `burst` of new files, those
  /// wait: moving them at the end costs less than copying them now.
  Sweep(const Parts& parts, Pass pass, Time fresh, bool burst = false);

  /// False if a change could be neither applied nor held.
  bool run();

  /// The entries in the layer, but for those that are carried last.
  static size_t count_entries(const Tree& tree);

 private:
  /// A directory on the way. Either side's may be missing, and is made when it is needed.
  struct Level {
    Level* parent;
    std::string name;
    std::string path;
    Agreement& agreed;
    common::UniqueFd host;
    common::UniqueFd layer;
    common::UniqueFd view;
    int depth = 0;
    Time fresh = 0;
    /// The cell sees only what the layer has here.
    bool is_opaque = false;
    /// The cell sees the host's directory itself.
    bool shows_host = false;
    GitPosition git;
    /// The whole git directory around it is being removed.
    bool is_git_removed = false;
    /// It must not become a git directory.
    bool bars_git = false;
    /// Applies to all that is below.
    std::optional<Reason> reason;
    bool is_learned = false;
    bool holds_some = false;
    bool is_crowded = false;
  };

  /// One name in a directory, on both sides.
  struct Spot {
    Level& level;
    const std::string& name;
    std::string path;
    Agreement& agreed;
    Entry cell;
    Entry host;
    /// What the cell may have of the host's file, if not simply all.
    std::optional<std::string> shown;

    [[nodiscard]] Place in_layer() const { return {level.layer.get(), name}; }
    [[nodiscard]] Place on_host() const { return {level.host.get(), name}; }
    [[nodiscard]] Target target() const { return {on_host(), path, host}; }
    [[nodiscard]] bool host_has_changed() const { return host.stamp() != agreed.host; }
    [[nodiscard]] bool cell_has_changed() const;
    /// The cell has the host's own entry, which needs no agreement.
    [[nodiscard]] bool shows_host() const;
  };

  // sweep.cpp: the walk.
  [[nodiscard]] bool is_last() const { return pass_ == Pass::Final || pass_ == Pass::Recovery; }
  [[nodiscard]] bool waits_its_turn(const Spot& spot) const;
  void walk(Level& level);
  void find_git_directory(Level& level, const std::vector<std::string>& names);
  void visit(Level& level, const std::string& name);
  void recognise(Spot& spot) const;
  static void note_quiet_edit(Spot& spot);
  static void note_crossing(Spot& spot);
  void update_record(Spot& spot);
  void put_on_record(Spot& spot);
  [[nodiscard]] bool is_from_host(const Spot& spot) const;
  bool is_withheld(Spot& spot);
  [[nodiscard]] bool is_settled_by_record(const Spot& spot) const;
  void learn(Level& level);
  std::optional<Reason> reason_to_hold(Spot& spot);
  void hold(Spot& spot, Reason reason, const std::string& detail = {});
  void need_host(Level& level);
  int view_of(Level& level);
  CellTarget in_cell(Spot& spot);

  // sweep_directories.cpp
  void visit_directory(Spot& spot);
  bool is_put_off(Spot& spot) const;
  bool move_whole(Spot& spot);
  bool is_plain(const Place& place, const std::string& path, int depth);
  bool make_way(Spot& spot, Level& inner);
  void finish_directory(Spot& spot, Level& inner);
  void remove_directory(Spot& spot, Level& inner);
  void carry_mode(Spot& spot, Level& inner);
  [[nodiscard]] bool is_anothers_work_tree(const Level& level) const;

  // sweep_files.cpp
  void visit_file(Spot& spot);
  void carry_file(Spot& spot);
  [[nodiscard]] bool is_database_in_use(const Spot& spot) const;
  static bool is_journal_of_another_version(const Spot& spot);
  bool must_wait(Spot& spot, bool cell_has_changed) const;
  static void agree(Spot& spot, const Entry& cell, const Stamp& host, bool is_open = false);
  [[nodiscard]] bool cell_came_later(const Spot& spot) const;
  void resolve_conflict(Spot& spot, bool is_open);
  void keep_hosts_if_crossed(Spot& spot);
  void keep_cells_if_crossed(Spot& spot);
  void push(Spot& spot, const Source& source, bool is_open);
  void pull(Spot& spot, std::optional<std::string> text = {});

  // sweep_git.cpp
  [[nodiscard]] GitRole role_of(const Spot& spot) const;
  bool vet(Spot& spot, Source& source);
  static std::optional<std::string> owner_of(const Level& level, const std::string& git_directory,
                                             const char* part);
  bool admits_git_file(Spot& spot, const std::string& text);
  bool admits_work_tree(Spot& spot, const std::vector<std::string>& values);
  void visit_index(Spot& spot);
  void visit_config(Spot& spot);

  Parts parts_;
  Tree& tree_;
  Pass pass_;
  Time fresh_;
  bool is_burst_;
  size_t made_on_host_ = 0;
  Time began_ = file_time();
  /// In a recovery: when the layer was ready for the cell.
  Time launched_ = 0;
  bool is_complete_ = true;
  /// Directories of the layer in which is_plain() has found something.
  std::set<std::string> not_plain_;
  /// In a recovery: paths that were hidden.
  std::set<std::string> on_record_;
  /// And by path, the given_line() of the last version that both sides had.
  std::map<std::string, std::string> given_;
};

/// Two changes that are closer than this may each have been made in ignorance of the other.
inline constexpr Time kCrossingTime = 250 * kMillisecond;
/// Deeper directories are held whole.
inline constexpr int kDeepestCarried = 200;

}  // namespace workspace
