#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/enum_names.h"
#include "common/unique_fd.h"

namespace cell {

enum class Fact {
  Version,
  Launcher,  ///< A process tag, as is Init.
  Init,
  Tenant,
  Task,
  Started,  ///< Seconds since 1970.
  Command,
  Workspace,
  Scratch,
  Policy,
  ServicePolicy,
  Service,  ///< Its name, a space and its process tag.
  Limit,
  Cgroup,
  /// The workload has ended, and its files are being carried and recorded.
  Closing,
};
constexpr auto enum_names(Fact) {
  return common::names("version", "launcher", "init", "tenant", "task", "started", "command",
                       "workspace", "scratch", "policy", "service-policy", "service", "limit",
                       "cgroup", "closing");
}

/// A cell's journal, in the runtime directory. Its launcher holds a lock on it, and notes each
/// change to the host before making it, so that someone else can undo it after a crash.
class Record {
 public:
  /// For the launcher. The record is removed with this object.
  static Record create(const std::string& directory, const std::string& id);
  /// Nothing if it is gone. Throws if it is of another version.
  static std::optional<Record> open(const std::string& directory, const std::string& id);
  /// Oldest first.
  static std::vector<Record> open_all(const std::string& directory);

  Record(Record&&) = default;
  Record& operator=(Record&&) = default;
  ~Record();

  void note(Fact fact, std::string_view value) const;

  [[nodiscard]] const std::string& id() const { return id_; }
  /// As of the last time that it was opened or taken over.
  [[nodiscard]] std::vector<std::string> all(Fact fact) const;
  [[nodiscard]] std::string first(Fact fact) const;

  /// Whether a launcher, or someone who is clearing up, holds it.
  [[nodiscard]] bool is_held() const;
  [[nodiscard]] bool is_removed() const;
  /// Takes the lock of an abandoned record. False if it is held or has been removed.
  bool take_over();
  void remove() const;

 private:
  Record(const std::string& directory, std::string id, int flags);
  void read();

  std::string id_;
  std::string path_;
  common::UniqueFd file_;
  bool own_ = false;
  std::vector<std::pair<Fact, std::string>> facts_;
};

/// A fresh id for a cell.
std::string new_cell_id();

}  // namespace cell
