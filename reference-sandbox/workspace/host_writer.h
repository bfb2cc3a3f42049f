#pragma once

#include <map>
#include <optional>
#include <string>

#include "reference-sandbox/workspace/store.h"

namespace workspace {

/// A place on the host, and what was there when the decision to change it was made.
struct Target {
  Place place;
  std::string path;
  Entry was;
};

/// Changes the host's files, each in one step, and keeps what it replaces. Nothing is changed if
/// the host has changed the target meanwhile, or is writing to it: that gives false, or nothing.
/// Throws if the file system refuses.
class HostWriter {
 public:
  explicit HostWriter(Session& session);

  /// Makes or replaces a file, link or FIFO.
  std::optional<Stamp> put(const Target& target, const Source& source);
  /// A directory has to be empty.
  bool remove(const Target& target);
  /// Makes it, or changes its mode.
  void put_directory(const Target& target, mode_t mode);
  /// Moves a finished directory to where nothing is. False if that takes more than a rename.
  bool put_tree(const Target& target, const Source& source);

  /// Keeps a version for the user to decide on. One that does not exist stands for a removal; a
  /// directory stands for itself alone, unless it is final.
  void hold(const Target& target, const Source& version, Reason reason, std::string detail = {});

  /// From now on, what this session put there earlier is kept like any other version.
  void keep_own_versions() { own_.clear(); }
  /// Whether the host has what this session last put there.
  [[nodiscard]] bool is_own(const std::string& path, const Stamp& host) const;
  /// When the host last changed a file, though this session has since moved another of its names.
  [[nodiscard]] Time hosts_last_change(const Entry& host) const;

 private:
  void note_other_names(const Entry& was);
  [[nodiscard]] Change change_of(const Target& target, const Stamp& after) const;
  bool is_near(const Target& target);
  Entry stage(const Source& source, const Place& place, const Owner& owner);
  void keep_copy(const Target& target, Change& change);
  /// Notes the change, then takes the step; forgets it again if that fails.
  bool record(const Change& change, const auto& step);

  Session& session_;
  std::map<std::string, Stamp> own_;
  /// By inode, as they were before the first of their names was moved.
  std::map<uint64_t, Entry> linked_;
  uint64_t copied_bytes_ = 0;
};

}  // namespace workspace
