#include "harness/results/history/notification.h"

#include <csignal>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "harness/core/system/child_process.h"
#include "harness/results/history/changes.h"
#include "reports/wording.h"

namespace sandproof::history {
namespace {

namespace fs = std::filesystem;
using common::concat;
using Notice = nlohmann::ordered_json;

constexpr std::chrono::seconds kNotifyTimeout{60};

Notice notice_of(const Record& record, const RunChange& change, const ChangeTracker& tracker) {
  const auto verdict = [](const std::optional<Mark>& mark) {
    return mark ? Notice(common::name_of(mark->verdict)) : Notice();
  };
  Notice checks = Notice::array();
  std::vector<std::string> in_words;
  for (const MarkChange& each : change.checks) {
    checks.push_back({{"id", tracker.checks()[each.check].id},
                      {"before", verdict(each.before)},
                      {"after", verdict(each.after)},
                      {"excused", each.after && each.after->excused}});
    in_words.push_back(tracker.in_words(each));
  }
  Notice setup = Notice::array();
  for (const SetupChange& each : change.setup) {
    setup.push_back({{"name", each.name}, {"before", each.before}, {"after", each.after}});
  }
  const std::string text =
      concat("sandproof on ", record.backend, ": ", outcome_name(record.outcome), ". ",
             record.reason, in_words.empty() ? "" : " Changed: ", first_few(in_words));
  return {{"schema", 1},
          {"text", common::shorten(text, 2000)},
          {"backend", record.backend},
          {"started", calendar::format_time(record.started)},
          {"outcome", outcome_name(record.outcome)},
          {"outcome_before",
           change.outcome_before ? Notice(outcome_name(*change.outcome_before)) : Notice()},
          {"checks", checks},
          {"setup", setup}};
}

/// Results reach the command as data only: on standard input and in variables.
ChildSetup notifier_setup(const std::string& command, const std::string& notice) {
  constexpr size_t kLongestVariable = 4000;
  ChildSetup setup{.argv = {"/bin/sh", "-c", command}, .directory = fs::current_path()};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view both = *variable;
    if (const size_t equals = both.find('='); equals != std::string_view::npos) {
      setup.environment.emplace(both.substr(0, equals), both.substr(equals + 1));
    }
  }
  const auto json = nlohmann::json::parse(notice, nullptr, false);
  for (const auto& [name, key] : {std::pair{"SANDPROOF_TEXT", "text"},
                                  {"SANDPROOF_BACKEND", "backend"},
                                  {"SANDPROOF_OUTCOME", "outcome"}}) {
    const bool known = json.contains(key) && json[key].is_string();
    setup.environment[name] =
        known ? common::shorten(json[key].get<std::string>(), kLongestVariable) : "";
  }
  return setup;
}

std::optional<std::string> run_notifier(const std::string& command, const std::string& notice) {
  constexpr size_t kKeptOutput = 500;
  EventLoop loop;
  std::string output;
  const auto keep = [&](std::string_view bytes) {
    output += bytes.substr(0, kKeptOutput - output.size());
  };
  ChildProcess child(loop, notifier_setup(command, notice), keep, keep);
  child.input().write(notice);
  child.input().finish_writing();
  if (!loop.run_until([&] { return child.exited(); }, Clock::now() + kNotifyTimeout)) {
    // It leads a session of its own, so this also ends what the shell started.
    ::kill(-child.pid(), SIGKILL);
    return "did not end within 60 s";
  }
  loop.drain();
  if (child.fate() == "exited with status 0") {
    return std::nullopt;
  }
  return concat(child.fate(), output.empty() ? "" : ": ", common::trim(output));
}

}  // namespace

void queue_notification(const Series& series, const Record& record, const fs::path& report) {
  if (fs::exists(series.path_of(record))) {
    return;
  }
  ChangeTracker tracker;
  for (const Record& earlier : series.read()) {
    tracker.advance(earlier);
  }
  if (const RunChange change = tracker.advance(record); change.is_news()) {
    Notice notice = notice_of(record, change, tracker);
    notice["report"] = common::printable_line(fs::absolute(report).native());
    fs::create_directory(series.outbox());
    common::write_file_atomically(
        series.outbox() / concat(std::to_string(record.recorded_us), "-", record.id, ".json"),
        notice.dump() + "\n", 0666);
  }
}

std::optional<std::string> deliver_notifications(const Series& series, const std::string& command) {
  constexpr size_t kLargestNotice = size_t{16} * 1024 * 1024;
  // Not the writers' lock: a slow command must not keep other runs from being recorded.
  const common::UniqueFd held = lock_file(series.directory() / ".delivery");
  for (const fs::path& file : json_files_in(series.outbox())) {
    const auto notice = common::try_read_file(file, kLargestNotice);
    if (auto failure =
            notice ? run_notifier(command, *notice) : "could not be given " + file.native()) {
      return failure;
    }
    fs::remove(file);
  }
  return std::nullopt;
}

}  // namespace sandproof::history
