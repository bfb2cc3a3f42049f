#include <fmt/format.h>

#include <ranges>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/cli/gate_commands.h"
#include "harness/cli/gatekeeper.h"
#include "harness/cli/terminal.h"
#include "harness/results/history/retention.h"
#include "harness/results/history/trend.h"
#include "reports/results_json.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

std::vector<history::Series> chosen_series(const HistoryChoice& choice) {
  std::vector<history::Series> all = history::Series::all_in(choice.directory);
  std::erase_if(all, [](const history::Series& each) {
    return history::json_files_in(each.directory()).empty();
  });
  if (choice.backend.empty()) {
    return all;
  }
  const history::Series wanted(choice.directory, choice.backend);
  if (std::ranges::count(all, wanted.directory(), &history::Series::directory) > 0) {
    return {wanted};
  }
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const history::Series& series : all) {
    names.push_back(history::backend_of(series.read()));
  }
  throw common::InputError(choice.directory.native(), 0,
                           fmt::format("holds no run of \"{}\"", choice.backend),
                           names.empty() ? "record one with: sandproof run --history"
                                         : common::suggest(choice.backend, names));
}

void say(const std::string& line) { print(common::printable_line(line) + "\n"); }

void show_trend(const BackendTrend& trend) {
  say(fmt::format("{}: {}. {}", trend.backend, counted(trend.runs, "run"), trend.streak.summary));
  for (const auto& event : std::views::reverse(trend.events)) {
    say(fmt::format("{}  {}: {}", event.time, outcome_name(event.outcome), event.reason));
    for (const std::string& change : event.changes) {
      say("    " + change);
    }
  }
  for (const CheckTrend& check : trend.checks) {
    if (check.failures > 0) {
      say(fmt::format("{} failed in {} of {}, first {}, last {}", check.id, check.failures,
                      counted(check.runs, "run"), check.first_failure, check.last_failure));
    }
    if (check.is_flaky()) {
      say(check.id + " is flaky");
    }
  }
}

bool tell_freshness(const history::Series& series, std::chrono::milliseconds max_age,
                    bool whole_only) {
  // Another machine's clock may be a little ahead; a run from further on would stay fresh for long.
  constexpr std::chrono::minutes kClockSkew{5};
  const calendar::Time now = calendar::now();
  const std::vector<history::Record> records = series.read();
  const std::string backend = history::backend_of(records);
  const auto latest =
      std::find_if(records.rbegin(), records.rend(), [&](const history::Record& record) {
        return !record.damaged && record.started <= now + kClockSkew &&
               (record.is_whole() || !whole_only);
      });
  if (latest == records.rend()) {
    say(fmt::format("stale: {} has no {}run", backend, whole_only ? "whole " : ""));
    return false;
  }
  const bool is_fresh = now - latest->started <= max_age;
  say(fmt::format("{}: {} last ran at {} ({})", is_fresh ? "fresh" : "stale", backend,
                  calendar::format_time(latest->started), outcome_name(latest->outcome)));
  const size_t unsent = history::json_files_in(series.outbox()).size();
  if (unsent > 0) {
    say(fmt::format("undelivered: {} about {}", counted(unsent, "notification"), backend));
  }
  return is_fresh && unsent == 0;
}

}  // namespace

int history_add_command(const std::filesystem::path& directory,
                        const std::vector<std::filesystem::path>& files) {
  // All are read first, so that a bad one leaves the history as it was.
  std::vector<history::Record> records;
  for (const std::filesystem::path& file : files) {
    const Results results = load_upheld_results(file);
    try {
      records.push_back(history::record_of(results));
    } catch (const common::InputError& error) {
      throw common::InputError(file.native(), 0, error.what(), error.remedy());
    }
  }
  prepare_directory(directory, "the history", "it");
  size_t added = 0;
  for (const history::Record& record : records) {
    const history::Series series(directory, record.backend);
    const common::UniqueFd held = series.lock();
    added += series.add(record) ? 1 : 0;
  }
  say(fmt::format("Added {}; {} already there.", counted(added, "run"), records.size() - added));
  return 0;
}

int history_show_command(const HistoryChoice& choice) {
  bool any = false;
  for (const history::Series& series : chosen_series(choice)) {
    if (const auto records = series.read(); !records.empty()) {
      show_trend(history::summarise(records, calendar::now()));
      any = true;
    }
  }
  if (!any) {
    say("No run is recorded.");
  }
  return 0;
}

int history_trend_command(const HistoryChoice& choice, const std::filesystem::path& out) {
  const std::string page = history::trend_page(chosen_series(choice), calendar::now());
  prepare_directory(out, "reports", "--out");
  common::write_file_atomically(out / "trend.html", page);
  say("Trend: " + (out / "trend.html").native());
  return 0;
}

int history_fresh_command(const HistoryChoice& choice, const std::string& max_age,
                          bool whole_only) {
  const auto age = common::parse_duration(max_age);
  if (!age) {
    throw common::InputError("--max-age takes a time", "write it as 26h or 8d");
  }
  const std::vector<history::Series> all = chosen_series(choice);
  bool all_fresh = !all.empty();
  if (all.empty()) {
    say("stale: no run is recorded");
  }
  for (const history::Series& series : all) {
    all_fresh = tell_freshness(series, *age, whole_only) && all_fresh;
  }
  return all_fresh ? 0 : 1;
}

int history_prune_command(const HistoryChoice& choice, const std::string& keep) {
  const auto kept = history::parse_retention(keep);
  history::Pruned total;
  for (const history::Series& series : chosen_series(choice)) {
    const history::Pruned pruned = history::prune(series, kept, calendar::now());
    total.removed += pruned.removed;
    total.spared += pruned.spared;
  }
  say(fmt::format("Removed {}. Spared as a check's first or last failure: {}.",
                  counted(total.removed, "run"), total.spared));
  return 0;
}

}  // namespace sandproof
