#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <utility>
#include <vector>

#include "reference-sandbox/audit/alerts.h"
#include "reference-sandbox/audit/writer.h"

namespace audit {

/// Decides what becomes of each record: it keeps the trail within its size, counts repeats, raises
/// alerts, and says whether what a record is about may go ahead.
class Journal {
 public:
  struct Reactions {
    /// Given the alert, and its record's line.
    std::function<void(const Alert&, const std::string&)> alert;
    /// Called at most once, with the reason.
    std::function<void(const std::string&)> end_task;
  };

  Journal(Writer& writer, uint64_t max_size, AlertRules rules, Reactions reactions);

  /// For the opening record.
  void set_writable_paths(std::vector<std::string> paths) { writable_ = std::move(paths); }

  /// A service's record. False if it was not stored, or if it allows what must now not happen.
  bool take(nlohmann::json record, bool durably);
  /// Something that a process is about to do. False if the process must be left waiting.
  bool observe(nlohmann::json record, pid_t process);
  /// One of the few records that the recorder itself makes, for which there is always room.
  void note(nlohmann::json record);

  /// For poll(): milliseconds until flush_repeats() is due, or -1.
  [[nodiscard]] int patience() const;
  void flush_repeats();

  [[nodiscard]] bool is_spent() const { return writer_.chain().bytes >= max_size_; }
  /// Once it is spent there is as much again, for how things turned out and which files changed.
  [[nodiscard]] bool has_reserve() const { return writer_.chain().bytes < 2 * max_size_; }
  /// Why the task was ended; empty if it was not.
  [[nodiscard]] const std::string& stop_reason() const { return stop_reason_; }

 private:
  struct Repeated {
    std::string record;
    uint64_t count = 0;
  };

  std::string write(nlohmann::json record);
  void raise(const std::vector<Alert>& alerts);
  void stop_if_spent();
  void stop(const std::string& reason);

  Writer& writer_;
  uint64_t max_size_;
  AlertWatch watch_;
  Reactions reactions_;
  std::vector<std::string> writable_;
  std::string stop_reason_;
  /// What has been observed since `window_start_`, by its digest.
  std::map<std::string, Repeated> recent_;
  std::chrono::steady_clock::time_point window_start_;
};

}  // namespace audit
