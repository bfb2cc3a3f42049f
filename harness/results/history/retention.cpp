#include "harness/results/history/retention.h"

#include <map>
#include <set>

#include "common/units.h"

namespace sandproof::history {

std::chrono::milliseconds parse_retention(const std::string& text) {
  const auto keep = common::parse_duration(text);
  if (!keep || *keep < kShortestRetention) {
    throw common::InputError(
        "--keep takes a time of at least 45d, since phase 5 is decided from that much",
        "write it as 400d");
  }
  return *keep;
}

Pruned prune(const Series& series, std::chrono::milliseconds keep, calendar::Time now) {
  const common::UniqueFd held = series.lock();
  const std::vector<Record> records = series.read();
  if (records.empty()) {
    return {};
  }
  std::map<std::string_view, std::pair<size_t, size_t>> first_and_last_failure;
  for (size_t run = 0; run < records.size(); ++run) {
    for (size_t at = 0; at < records[run].marks.size(); ++at) {
      if (records[run].marks[at].verdict == Verdict::fail) {
        first_and_last_failure.try_emplace((*records[run].checks)[at], run, run)
            .first->second.second = run;
      }
    }
  }
  std::set<size_t> landmarks;
  for (const auto& [id, runs] : first_and_last_failure) {
    landmarks.insert({runs.first, runs.second});
  }
  // Measured from the newest run too, so that a clock that jumps ahead does not empty the history.
  const auto oldest_kept = std::min(now, records.back().started) - keep;
  Pruned pruned;
  for (size_t run = 0; run < records.size() && records[run].started < oldest_kept; ++run) {
    if (landmarks.contains(run)) {
      ++pruned.spared;
    } else {
      common::check(::unlink(records[run].file.c_str()), "remove " + records[run].file.native());
      ++pruned.removed;
    }
  }
  return pruned;
}

}  // namespace sandproof::history
