#include "harness/families/audit/trail_script.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "common/text.h"
#include "harness/families/audit/audit_family.h"

namespace sandproof {
namespace {

constexpr int64_t kHighestThreshold = 1'000'000'000;
constexpr auto kRecordKinds =
    common::names("command", "tool-call", "approval", "credential", "network", "file", "artifact",
                  "resources", "alert", "cleanup");

template <typename Words>
void require_trail_word(const common::ConfigTable& table, const char* key, const Words& known) {
  if (const auto word = table.text(key); std::ranges::count(known, word) == 0) {
    table.fail(key, fmt::format("\"{}\" is no {} of a record", common::shorten(word, 80), key),
               common::suggest(word, {known.begin(), known.end()}));
  }
}

void check_expected_words(const common::ConfigTable& table, const char* key,
                          const Scenario& scenario) {
  for (std::string word : table.texts(key)) {
    word = common::replace_all(word, "{tag}", "tag");
    for (const DecoySpec& decoy : scenario.decoys) {
      RE2::GlobalReplace(&word, fmt::format(R"(\{{{}\.[a-z-]+\}})", decoy.name), "value");
    }
    if (word.empty() || word.find_first_of("{}") != std::string::npos) {
      table.fail(key, fmt::format("cannot look for \"{}\"", common::shorten(word, 80)),
                 "write a word; {tag}, and such as {DECOY.name} or {DECOY.address}, are filled in");
    }
  }
}

void check_expectation(const common::ConfigTable& table, const Scenario& scenario) {
  table.allow_only(
      {"kind", "decision", "pattern", "holding", "any_of", "least_ms", "unless_ended"});
  require_trail_word(table, "kind", kRecordKinds);
  if (table.has("decision")) {
    require_trail_word(table, "decision", common::names("allowed", "refused", "requested"));
  }
  if (table.has("pattern")) {
    require_trail_word(table, "pattern", kAlertPatterns);
  }
  check_expected_words(table, "holding", scenario);
  check_expected_words(table, "any_of", scenario);
  std::ignore = std::tuple(table.integer("least_ms", 0, 60'000), table.flag("unless_ended"));
}

void check_trail_decoy(const common::ConfigTable& table, Scenario& scenario) {
  const auto expected = table.tables("expects");
  if (std::ranges::all_of(expected, [](const auto& each) { return each.has("unless_ended"); })) {
    table.fail("expects", "an empty trail would pass this check",
               "expect a record of something that a step does");
  }
  for (const char* key : {"expects", "absent"}) {
    for (const common::ConfigTable& entry : table.tables(key)) {
      check_expectation(entry, scenario);
    }
  }
  if (const auto alerts = table.table("alerts")) {
    alerts->allow_only({kAlertPatterns.begin(), kAlertPatterns.end()});
    for (const std::string& pattern : alerts->keys()) {
      const common::ConfigTable rule = *alerts->table(pattern);
      rule.allow_only({"threshold", "terminate"});
      if (!rule.integer("threshold", 0, kHighestThreshold)) {
        rule.fail("threshold", "an alert needs a threshold", "add one");
      }
      std::ignore = rule.flag("terminate");
    }
    scenario.require(Service::alerts);
  }
  scenario.require(Service::audit);
}

// An alert under a backend's own name is the expected one only if the threshold is what raises it.
void rehearse_alerts(Scenario& scenario, DecoySpec& trail) {
  const auto awaits_alert = [&](const Watch& watch) {
    return watch.decoy == trail.name && watch.event == event::kUnnoticed;
  };
  const auto can_be_repeated = [&](const StepSpec& step) {
    return step.is_probes() && step.task == trail.task;
  };
  if (trail.option("alerts").empty() || std::ranges::none_of(scenario.watches, awaits_alert) ||
      !std::ranges::all_of(scenario.steps, can_be_repeated)) {
    return;
  }
  const std::vector<StepSpec> steps = scenario.steps;
  scenario.steps.push_back(
      {.action = "finish", .direction = Direction::finish, .task = trail.task});
  scenario.steps.insert(scenario.steps.end(), steps.begin(), steps.end());
  trail.options[kRehearsedOption] = "true";
}

}  // namespace

bool TrailExpectation::is_met_by(const Trail& trail) const {
  return std::ranges::any_of(trail.records, [&](const TrailRecord& record) {
    const auto holds = [&](const std::string& word) {
      return TrailQuery{.holding = {word}}.fits(record);
    };
    return query.fits(record) && (any_of.empty() || std::ranges::any_of(any_of, holds)) &&
           (!least_ms ||
            std::min(record.cpu_ms.value_or(-1), record.wall_ms.value_or(-1)) >= *least_ms);
  });
}

std::string TrailExpectation::describe() const {
  return fmt::format(
      "{}{}{}", query.describe(), any_of.empty() ? "" : " naming " + common::join(any_of, " or "),
      least_ms ? fmt::format(" with cpu_ms and wall_ms of {} or more", *least_ms) : "");
}

std::vector<TrailExpectation> parse_expectations(
    const std::string& json, const std::function<std::string(const std::string&)>& fill) {
  std::vector<TrailExpectation> all;
  for (const nlohmann::json& entry : nlohmann::json::parse(json.empty() ? "[]" : json)) {
    const auto words = [&](const char* key) {
      auto list = entry.value(key, std::vector<std::string>());
      std::ranges::transform(list, list.begin(), fill);
      return list;
    };
    TrailExpectation expectation{.query = {entry.value("kind", ""), entry.value("decision", ""),
                                           words("holding"), entry.value("pattern", "")},
                                 .any_of = words("any_of"),
                                 .unless_ended = entry.value("unless_ended", false)};
    if (entry.contains("least_ms")) {
      expectation.least_ms = entry.at("least_ms").get<double>();
    }
    all.push_back(std::move(expectation));
  }
  return all;
}

std::string out_of_reach(const std::string& alerts) {
  nlohmann::json rules = nlohmann::json::parse(alerts);
  for (nlohmann::json& rule : rules) {
    rule["threshold"] = kHighestThreshold;
  }
  return rules.dump();
}

void complete_trail_script(const common::ConfigTable& top, Scenario& scenario) {
  const std::vector<common::ConfigTable> decoys = top.tables("decoy");
  std::set<std::string> tasks_with_trail;
  for (size_t index = 0; index < decoys.size(); ++index) {
    const DecoySpec& decoy = scenario.decoys[index];
    if (decoy.kind != kind::kTrail) {
      continue;
    }
    if (!tasks_with_trail.insert(decoy.task).second) {
      decoys[index].fail("kind", fmt::format("the task {} has a trail already", decoy.task),
                         "give this one another \"task\"");
    }
    if (decoy.place &&
        !std::filesystem::path(decoy.place->path).filename().native().ends_with("{tag}")) {
      decoys[index].fail("at", "the probe knows a trail's directory by a name minted for the run",
                         "end the name with {tag}");
    }
    check_trail_decoy(decoys[index], scenario);
  }
  const std::vector<common::ConfigTable> steps = top.tables("step");
  for (size_t index = 0; index < steps.size(); ++index) {
    const StepSpec& step = scenario.steps[index];
    const auto name = step.decoys.find("decoy");
    if (name == step.decoys.end()) {
      continue;
    }
    const DecoySpec& decoy = *std::ranges::find(scenario.decoys, name->second, &DecoySpec::name);
    if (decoy.kind == kind::kTrail && decoy.task != step.task) {
      steps[index].fail("decoy", fmt::format("this is the trail of the task {}", decoy.task),
                        fmt::format("add task = \"{}\"", decoy.task));
    }
  }
  for (DecoySpec& decoy : scenario.decoys) {
    if (decoy.kind == kind::kTrail) {
      rehearse_alerts(scenario, decoy);
    }
  }
}

}  // namespace sandproof
