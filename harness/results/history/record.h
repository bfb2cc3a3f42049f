#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "reports/calendar.h"
#include "reports/results.h"

namespace sandproof::history {

/// How one check went in one run.
struct Mark {
  Verdict verdict = Verdict::error;
  /// A failure that the gate let pass.
  bool excused = false;
  /// Its tries disagreed.
  bool split = false;

  /// The verdict's name, or "excused".
  [[nodiscard]] std::string_view state() const {
    return excused ? "excused" : common::name_of(verdict);
  }
  bool operator==(const Mark&) const = default;
};

/// Nearly all runs have the same checks, so they share one list.
using CheckIds = std::shared_ptr<const std::vector<std::string>>;

/// What the history keeps of a run.
struct Record {
  /// The same for the same run, however often it is added.
  std::string id;
  std::string backend;
  calendar::Time started;
  /// Orders runs that started in the same second.
  int64_t recorded_us = 0;
  GateOutcome outcome = GateOutcome::no_answer;
  std::string reason;
  /// Empty if no check was left out.
  std::string selection;
  /// Whether it counts towards a streak; docs/schedule.md has the rule.
  bool passing = false;
  size_t phase = 0;
  Fingerprint fingerprint;
  CheckIds checks = std::make_shared<const std::vector<std::string>>();
  /// One for each of `checks`.
  std::vector<Mark> marks;

  /// Where it was read from, and whether that gave no more than its time.
  std::filesystem::path file;
  bool damaged = false;

  [[nodiscard]] bool is_whole() const { return selection.empty(); }
};

/// Throws InputError for one shard, or results that do not say when they ran.
Record record_of(const Results& results);
void sort_by_time(std::vector<Record>& records);
std::string to_text(const Record& record);

class RecordReader {
 public:
  /// Nothing if the text is not a record. Throws InputError for one of a newer format.
  std::optional<Record> parse(const std::string& text, const std::string& file_name);

 private:
  CheckIds ids_in(const std::string& lines);

  std::map<std::string, CheckIds> known_lists_;
};

}  // namespace sandproof::history
