#include "harness/results/history/record.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/text.h"
#include "reports/digest.h"
#include "reports/gate_wording.h"
#include "reports/results_json.h"
#include "reports/wording.h"

namespace sandproof::history {
namespace {

using common::printable_line;

constexpr int kRecordSchema = 1;
/// The verdicts in order, then an excused failure; the same in capitals where tries disagreed.
constexpr std::string_view kMarkLetters = "pfiuexPFIUEX";
constexpr size_t kExcusedMark = 5;
constexpr size_t kPlainMarks = 6;

char letter_of(const Mark& mark) {
  const size_t plain = mark.excused ? kExcusedMark : static_cast<size_t>(mark.verdict);
  return kMarkLetters.at(plain + (mark.split ? kPlainMarks : 0));
}

Mark mark_at(size_t position) {
  const bool excused = position % kPlainMarks == kExcusedMark;
  return {excused ? Verdict::fail : static_cast<Verdict>(position % kPlainMarks), excused,
          position >= kPlainMarks};
}

/// The want of history itself is passed over, or a gate that needs history could never get any.
bool counts_as_passing(const Results& results) {
  return count_verdict(results, Verdict::pass) > 0 && count_verdict(results, Verdict::fail) == 0 &&
         count_verdict(results, Verdict::error) == 0 &&
         std::ranges::all_of(results.gate.rulings, [](const GateRuling& ruling) {
           return ruling.topic == GateTopic::history || ruling.effect == GateEffect::waived ||
                  ruling.effect == GateEffect::tolerated;
         });
}

std::optional<GateOutcome> outcome_named(const std::string& name) {
  for (const GateOutcome each :
       {GateOutcome::passed, GateOutcome::failed, GateOutcome::no_answer}) {
    if (outcome_name(each) == name) {
      return each;
    }
  }
  return std::nullopt;
}

/// A record is flat, so anything deep is refused before it can take memory.
bool keep_shallow(int depth, nlohmann::json::parse_event_t /*event*/, nlohmann::json& /*value*/) {
  constexpr int kDeepest = 4;
  if (depth > kDeepest) {
    throw std::out_of_range("nested too deeply");
  }
  return true;
}

}  // namespace

Record record_of(const Results& results) {
  constexpr size_t kIdLength = 16;
  if (is_one_of_shards(results.run)) {
    throw common::InputError("one shard does not go into a history",
                             "give --history to sandproof merge");
  }
  const auto started = calendar::parse_time(results.run.started);
  if (!started) {
    throw common::InputError(
        "these results do not say when they ran, so they have no place in a history",
        "use a results.json as `sandproof run` wrote it");
  }
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
  Record record{
      .id = sha256::of_text(results.run.id.empty() ? to_json_text(results) : results.run.id)
                .substr(0, kIdLength),
      .backend = printable_line(run_title(results)),
      .started = *started,
      .recorded_us = std::chrono::duration_cast<std::chrono::microseconds>(since_epoch).count(),
      .outcome = results.gate.outcome,
      .reason = printable_line(results.gate.reason),
      .passing = counts_as_passing(results),
      .phase = results.readiness.technical.phase};
  if (!results.left_out.empty()) {
    const auto& filters = results.run.selection;
    record.selection = filters.empty() ? "some checks" : printable_line(common::join(filters, " "));
  }
  for (const FingerprintPart& part : results.fingerprint) {
    record.fingerprint.push_back({printable_line(part.name), printable_line(part.value)});
  }
  std::vector<std::string> ids;
  for (const CheckResult& check : results.checks) {
    const GateRuling* ruling = ruling_on_check(results.gate, check.info.id);
    ids.push_back(check.info.id.empty() ? "?" : printable_line(check.info.id));
    record.marks.push_back(
        {check.verdict,
         check.verdict == Verdict::fail && ruling != nullptr && is_excused(ruling->effect),
         is_flaky(check)});
  }
  record.checks = std::make_shared<const std::vector<std::string>>(std::move(ids));
  return record;
}

void sort_by_time(std::vector<Record>& records) {
  std::ranges::sort(records, {}, [](const Record& record) {
    return std::tie(record.started, record.recorded_us, record.id);
  });
}

std::string to_text(const Record& record) {
  std::string marks(record.marks.size(), ' ');
  std::ranges::transform(record.marks, marks.begin(), letter_of);
  nlohmann::json fingerprint = nlohmann::json::object();
  for (const FingerprintPart& part : record.fingerprint) {
    fingerprint[part.name] = part.value;
  }
  const nlohmann::json json = {{"schema", kRecordSchema},
                               {"id", record.id},
                               {"backend", record.backend},
                               {"started", calendar::format_time(record.started)},
                               {"recorded_us", record.recorded_us},
                               {"outcome", outcome_name(record.outcome)},
                               {"reason", record.reason},
                               {"selection", record.selection},
                               {"passing", record.passing},
                               {"phase", record.phase},
                               {"fingerprint", fingerprint},
                               {"checks", common::join(*record.checks, "\n")},
                               {"marks", marks}};
  return json.dump() + "\n";
}

CheckIds RecordReader::ids_in(const std::string& lines) {
  CheckIds& ids = known_lists_[lines];
  if (!ids) {
    ids = std::make_shared<const std::vector<std::string>>(common::split(lines, '\n'));
  }
  return ids;
}

std::optional<Record> RecordReader::parse(const std::string& text, const std::string& file_name) {
  try {
    const auto json = nlohmann::json::parse(text, keep_shallow);
    if (json.at("schema").get<int64_t>() > kRecordSchema) {
      throw common::InputError(file_name, 0, "was written by a newer sandproof",
                               "use a newer sandproof");
    }
    Record record{.id = json.at("id"),
                  .backend = json.at("backend"),
                  .started = calendar::parse_time(json.at("started").get<std::string>()).value(),
                  .recorded_us = json.at("recorded_us"),
                  .outcome = outcome_named(json.at("outcome")).value(),
                  .reason = json.at("reason"),
                  .selection = json.at("selection"),
                  .passing = json.at("passing"),
                  .phase = json.at("phase"),
                  .checks = ids_in(json.at("checks").get_ref<const std::string&>())};
    for (const auto& part : json.at("fingerprint").items()) {
      record.fingerprint.push_back({part.key(), part.value().get<std::string>()});
    }
    const auto& letters = json.at("marks").get_ref<const std::string&>();
    if (letters.size() != record.checks->size() ||
        letters.find_first_not_of(kMarkLetters) != std::string::npos) {
      return std::nullopt;
    }
    record.marks.reserve(letters.size());
    for (const char letter : letters) {
      record.marks.push_back(mark_at(kMarkLetters.find(letter)));
    }
    return record;
  } catch (const common::InputError&) {
    throw;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace sandproof::history
