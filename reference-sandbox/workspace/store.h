#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/enum_names.h"
#include "reference-sandbox/workspace/entry.h"

// Where a cell's changes are kept: while it runs, until the user decides, and for undoing them.
namespace workspace {

/// Lines of a key and its values. Unknown keys are passed over, as is a last line that is cut off.
struct Notes {
  std::vector<std::pair<std::string, std::vector<std::string>>> lines;

  /// The first value of each line with this key.
  [[nodiscard]] std::vector<std::string> all(std::string_view key) const;
  [[nodiscard]] std::string first(std::string_view key) const;
};
Notes parse_notes(std::string_view text);
std::string note_line(std::string_view key, const std::vector<std::string>& values);

/// The directories that can hold sessions, the preferred one first. They need not exist.
std::vector<std::string> stores();
/// The first that can be made outside these trees, free of links. Throws if there is none.
std::string make_store(const std::vector<std::string>& trees);

/// Why a change is held.
enum class Reason {
  Runs,
  Review,
  Conflict,
  Displaced,
  Hidden,
  Outside,
  Failed,
  Interrupted,
  Undone
};
constexpr auto enum_names(Reason) {
  return common::names("runs", "review", "conflict", "displaced", "hidden", "outside", "failed",
                       "interrupted", "undone");
}
std::string_view explain(Reason reason);

struct Change {
  enum class State { Applied, Held, Dropped };
  /// The version that the host does not have: what is held, or what an applied change replaced.
  enum class Other {
    Nothing,
    Kept,       ///< See Session::kept().
    Directory,  ///< An empty one, with `directory_mode`.
    Own,        ///< An earlier change of the same cell.
    Lost,       ///< Too large to keep a copy of.
  };

  State state = State::Applied;
  /// Absolute, and free of links.
  std::string path;
  Other other = Other::Nothing;
  mode_t directory_mode = 0;
  /// What the host had once the change was applied or held.
  Stamp host;
  /// If that is git's index: its staged_in().
  uint64_t staged = 0;
  /// A directory was applied with everything in it, at this time.
  Time whole_since = 0;
  Reason reason = Reason::Runs;
  std::string detail;
  size_t number = 0;
};
constexpr auto enum_names(Change::State) { return common::names("applied", "held", "dropped"); }
constexpr auto enum_names(Change::Other) {
  return common::names("nothing", "kept", "directory", "own", "lost");
}

/// One cell's directory in a store. Each change is noted in its journal before it is made.
/// Whoever changes a session holds its lock.
class Session {
 public:
  /// Locked, and open until close().
  static Session create(const std::string& store, const std::string& id);
  /// Nothing if it is gone. Throws if it is of a later version.
  static std::optional<Session> find(const std::string& store, const std::string& id);
  /// Of all stores, oldest first.
  static std::vector<Session> all();
  /// Those whose cell is running, or was cut off.
  static std::vector<Session> all_open();

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::string& store() const { return store_; }
  [[nodiscard]] std::string path() const;
  [[nodiscard]] int fd() const { return directory_.get(); }
  [[nodiscard]] std::vector<int> descriptors() const;
  [[nodiscard]] bool is_open() const { return is_open_; }
  [[nodiscard]] std::string workspace() const { return notes_.first("workspace"); }
  [[nodiscard]] Time started() const;
  [[nodiscard]] const Notes& notes() const { return notes_; }
  [[nodiscard]] const std::vector<Change>& changes() const { return changes_; }
  [[nodiscard]] std::vector<Change> held() const;

  /// Reads it again once it is locked. False if another holds it, or it is gone.
  [[nodiscard]] bool try_lock();
  /// Whether its cell has ended, and another process is still finishing it.
  [[nodiscard]] bool is_closing();
  /// Lines from note_line().
  void note(const std::string& lines);
  /// Returns the change's number.
  size_t add(Change change);
  /// Forgets a change, and the version that is kept for it.
  void drop(size_t number);
  /// Makes the directory for kept versions, if need be.
  Place room_for(size_t number);
  [[nodiscard]] Place kept(size_t number) const;

  /// Removes the cell's own view, and the whole session if no change is noted. For an open one,
  /// call it only once every change has been applied or held.
  void close();
  /// Drops what serves only for undoing, and closes it again.
  void forget_applied();
  /// Bytes that forget_applied() would free.
  [[nodiscard]] uint64_t undo_bytes() const;

 private:
  Session(std::string store, std::string id, bool is_open);
  static std::vector<Session> list(bool only_open);
  void read();

  std::string store_;
  std::string id_;
  bool is_open_;
  common::UniqueFd directory_;
  common::UniqueFd journal_;
  mutable common::UniqueFd kept_;
  Notes notes_;
  std::vector<Change> changes_;
};

/// Keeps what can be undone within its bounds. It never touches held changes, or the latest
/// session.
void prune_sessions();

}  // namespace workspace
