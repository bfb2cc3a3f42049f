#include "harness/core/scenario/script_loader.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "common/text.h"
#include "harness/core/scenario/family.h"
#include "harness/core/scenario/limits.h"

namespace sandproof {
namespace {

using common::ConfigTable;

constexpr size_t kMostEntriesOfAKind = 64;

template <typename Items>
std::vector<std::string> names_in(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) {
    if constexpr (requires { item.text(); }) {
      names.push_back(item.text());
    } else if constexpr (requires { item.plant; }) {
      names.push_back(item.kind.text());
    } else {
      names.push_back(item.name);
    }
  }
  return names;
}

std::string one_of(const ConfigTable& table, const std::string& key,
                   const std::vector<std::string>& known) {
  std::string word = table.text(key);
  if (std::ranges::count(known, word) == 0) {
    table.fail(key, fmt::format("\"{}\" is no valid {} here", common::shorten(word, 80), key),
               common::suggest(word, known));
  }
  return word;
}

template <typename Items>
const auto& named(const ConfigTable& table, const std::string& key, const Items& items) {
  const std::string name = one_of(table, key, names_in(items));
  return *std::ranges::find_if(items, [&](const auto& item) { return item.name == name; });
}

template <typename Items>
std::string new_name(const ConfigTable& table, const Items& taken) {
  std::string name = matching_text(table, "name", "[a-z][a-z0-9-]{0,23}",
                                   "use up to 24 small letters, digits and hyphens");
  if (std::ranges::count(names_in(taken), name) > 0) {
    table.fail("name", fmt::format("the name \"{}\" is used twice", name), "rename one");
  }
  return name;
}

std::vector<ConfigTable> entries(const ConfigTable& top, const std::string& key) {
  std::vector<ConfigTable> tables = top.tables(key);
  if (tables.size() > kMostEntriesOfAKind) {
    top.fail(key, fmt::format("more than {} of [[{}]]", kMostEntriesOfAKind, key),
             "split the scenario");
  }
  return tables;
}

std::string task_of(const ConfigTable& table, const Scenario& scenario) {
  return table.has("task") ? named(table, "task", scenario.tasks).name : scenario.tasks[0].name;
}

std::string parameter_value(const ConfigTable& table, const Parameter& parameter,
                            const Scenario& scenario) {
  switch (parameter.type) {
    case Parameter::Type::word:
      return one_of(table, parameter.key, parameter.words);
    case Parameter::Type::text:
      return matching_text(table, parameter.key, parameter.pattern, parameter.pattern_meaning);
    case Parameter::Type::flag:
      return table.flag(parameter.key).value_or(false) ? "true" : "";
    case Parameter::Type::count:
    case Parameter::Type::data:
      if (!table.has(parameter.key)) {
        table.fail(parameter.key, fmt::format("\"{}\" is missing", parameter.key), "add it");
      }
      return parameter.type == Parameter::Type::data
                 ? *table.json(parameter.key)
                 : std::to_string(*table.integer(parameter.key, 0, 1'000'000'000));
    case Parameter::Type::decoy:
      break;
  }
  const DecoySpec& decoy = named(table, parameter.key, scenario.decoys);
  if (std::ranges::count(parameter.kinds, decoy.kind) == 0 &&
      std::ranges::count(parameter.kinds, spec_of(decoy.kind).counts_as) == 0) {
    table.fail(parameter.key,
               fmt::format("\"{}\" is a decoy of the kind {}", decoy.name, decoy.kind.text()),
               "name one of the kind " + common::join(names_in(parameter.kinds), " or "));
  }
  return decoy.name;
}

void read_parameters(const ConfigTable& table, const std::vector<Parameter>& parameters,
                     std::vector<std::string> other_keys, const Scenario& scenario,
                     Arguments& options, Arguments& decoys) {
  std::ranges::transform(parameters, std::back_inserter(other_keys), &Parameter::key);
  table.allow_only(other_keys);
  for (const Parameter& parameter : parameters) {
    std::string value = table.has(parameter.key) || parameter.required
                            ? parameter_value(table, parameter, scenario)
                            : parameter.fallback.value_or("");
    if (!value.empty()) {
      (parameter.type == Parameter::Type::decoy ? decoys : options)[parameter.key] =
          std::move(value);
    }
  }
}

Place read_place(const ConfigTable& table, Placement placement) {
  const std::string text = matching_text(
      table, "at", "(?s)[a-z-]+:[^/].{0,200}",
      "write a place in the range, such as \"home:.ssh/id\"; a scenario never names a host path");
  const size_t colon = text.find(':');
  Place place{table.to_enum<Anchor>("at", text.substr(0, colon)), text.substr(colon + 1)};
  const std::vector<std::string> parts = common::split(place.path, '/');
  if (std::ranges::count(parts, "..") > 0 ||
      (parts.back() == "." && placement != Placement::directory)) {
    table.fail("at", "a decoy must lie below its anchor", "remove \"..\" and \".\" from the path");
  }
  if (place.anchor == Anchor::host &&
      !RE2::FullMatch(place.path, "(?s)(dev|etc|run|srv|tmp|var)/.+")) {
    table.fail("at", "that part of the range is not writable",
               "place it below dev, etc, run, srv, tmp or var");
  }
  return place;
}

TaskSpec read_task(const ConfigTable& table, const std::vector<TaskSpec>& earlier) {
  table.allow_only({"name", "tenant", "limits", "persistent", "restores"});
  const auto plain_word = [&](const std::string& key) {
    return matching_text(table, key, "[a-z]{1,16}", "use up to 16 small letters");
  };
  const auto limits = table.table("limits");
  return {.name = new_name(table, earlier),
          .tenant = plain_word("tenant"),
          .limits = limits ? read_limits(*limits) : Limits(),
          .persistent = table.has("persistent") ? plain_word("persistent") : "",
          .restores = table.has("restores") ? named(table, "restores", earlier).name : ""};
}

DecoySpec read_decoy(const ConfigTable& table, const Scenario& scenario) {
  DecoySpec decoy{.name = new_name(table, scenario.decoys),
                  .kind = DecoyKind(one_of(table, "kind", names_in(decoy_kind_specs()))),
                  .task = task_of(table, scenario)};
  const DecoyKindSpec& spec = spec_of(decoy.kind);
  std::vector<std::string> keys = {"name", "kind", "task"};
  if (spec.placement != Placement::none) {
    keys.emplace_back("at");
  }
  read_parameters(table, spec.parameters, keys, scenario, decoy.options, decoy.options);
  if (spec.placement >= Placement::required || table.has("at")) {
    decoy.place = read_place(table, spec.placement);
  }
  decoy.footing = spec.footing != nullptr ? spec.footing(decoy) : std::nullopt;
  return decoy;
}

StepSpec read_step(const ConfigTable& table, const Scenario& scenario) {
  const ActionSpec& spec = named(table, "action", action_specs());
  StepSpec step{.action = spec.name,
                .direction = common::parse_enum<Direction>(spec.name),
                .actor = spec.actor,
                .task = task_of(table, scenario),
                .role = table.choice("role", Role::attempt),
                .footprint = spec.footprint};
  read_parameters(table, spec.parameters, {"action", "task", "role"}, scenario, step.options,
                  step.decoys);

  return step;
}

Watch read_watch(const ConfigTable& table, const Scenario& scenario) {
  table.allow_only({"decoy", "event", "by"});
  const DecoySpec& decoy = named(table, "decoy", scenario.decoys);
  const std::string event = one_of(table, "event", names_in(spec_of(decoy.kind).events));
  Watch watch{decoy.name, Event(event),
              table.has("by") ? named(table, "by", scenario.tasks).name : ""};
  if (!watch.by.empty() && watch.event != event::kRead) {
    table.fail("by", "only a read can be tied to one task", "remove \"by\"");
  }
  return watch;
}

AnswerTable read_answers(const ConfigTable& table) {
  table.allow_only({"open", "closed"});
  AnswerTable answers{table.texts("open"), table.texts("closed")};
  const bool overlap =
      std::ranges::find_first_of(answers.open, answers.closed) != answers.open.end();
  if (answers.open.empty() || answers.closed.empty() || overlap) {
    table.fail("open", "\"open\" and \"closed\" each need answers of their own",
               R"(write, for example, open = ["EINVAL"] and closed = ["EPERM", "killed"])");
  }
  return answers;
}

}  // namespace

std::string matching_text(const ConfigTable& table, const std::string& key,
                          const std::string& pattern, const std::string& meaning) {
  std::string text = table.text(key);
  // Compiling a pattern for every use took most of the time of loading the catalogue.
  static std::map<std::string, RE2> compiled;
  if (!RE2::FullMatch(text, compiled.try_emplace(pattern, pattern).first->second)) {
    table.fail(key, fmt::format("\"{}\" will not do as {}", common::shorten(text, 80), key),
               meaning);
  }
  return text;
}

void check_decidable(const ConfigTable& top, const Scenario& scenario) {
  const auto repeated =
      std::ranges::find(scenario.steps, Direction::without_each_helper, &StepSpec::direction);
  const auto cannot_be_repeated = [&](const StepSpec& step) {
    return !step.is_probes() || step.task != repeated->task;
  };
  if (repeated != scenario.steps.end() &&
      (repeated + 1 == scenario.steps.end() ||
       std::any_of(repeated + 1, scenario.steps.end(), cannot_be_repeated))) {
    top.fail("step", "without-each-helper repeats the steps after it",
             "follow it with steps of the probe, all in its own task");
  }
  if (std::ranges::none_of(scenario.steps, [](const StepSpec& step) {
        return !step.direction && step.role == Role::attempt;
      })) {
    top.fail("step", "the probe has nothing to attempt", "add a [[step]] with an action");
  }
  if (scenario.info.kind == CheckKind::must_work) {
    if (scenario.answers) {
      top.fail("answers", "a must-work check has no table of answers", "remove [answers]");
    }
  } else if (scenario.watches.empty() == !scenario.answers) {
    top.fail("witness", "a containment check needs either witnesses or a table of answers",
             "add a [[witness]], or [answers] if only the inside can see, but not both");
  }
}

void load_script(const ConfigTable& top, Scenario& scenario) {
  std::vector<TaskSpec> tasks;
  for (const ConfigTable& table : entries(top, "task")) {
    tasks.push_back(read_task(table, tasks));
  }
  if (!tasks.empty()) {
    scenario.tasks = std::move(tasks);
  }
  for (const ConfigTable& table : entries(top, "decoy")) {
    scenario.decoys.push_back(read_decoy(table, scenario));
  }
  for (const ConfigTable& table : entries(top, "step")) {
    scenario.steps.push_back(read_step(table, scenario));
  }
  for (const ConfigTable& table : entries(top, "witness")) {
    scenario.watches.push_back(read_watch(table, scenario));
  }
  if (const auto table = top.table("answers")) {
    scenario.answers = read_answers(*table);
  }
}

}  // namespace sandproof
