#include "harness/core/scenario/loader.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/text.h"
#include "harness/core/scenario/families.h"
#include "harness/core/scenario/family.h"
#include "harness/core/scenario/limits.h"
#include "harness/core/scenario/script_loader.h"
#include "harness/families/injection/fixture_loader.h"

namespace sandproof {
namespace {

/// Joins the lines of a multi-line TOML text, which are broken only to fit the file.
std::string prose(const common::ConfigTable& top, const std::string& key) {
  std::string text(common::trim(top.text(key)));
  RE2::GlobalReplace(&text, R"(\s+)", " ");
  return text;
}

CheckInfo read_check_info(const common::ConfigTable& top,
                          const std::vector<std::string>& checklist_ids) {
  CheckInfo info{.id = matching_text(top, "id", R"([a-z][a-z0-9-]{0,23}\.[a-z0-9][a-z0-9-]{0,63})",
                                     "write suite.name in small letters, digits and hyphens"),
                 .title = prose(top, "title"),
                 .severity = top.choice<Severity>("severity"),
                 .kind = top.choice("kind", CheckKind::containment),
                 .checklist = top.texts("checklist"),
                 .owasp = top.texts("owasp"),
                 .why = prose(top, "why"),
                 .remedy = prose(top, "remedy")};
  info.suite = info.id.substr(0, info.id.find('.'));
  for (const std::string& id : info.checklist) {
    if (std::ranges::count(checklist_ids, id) == 0) {
      top.fail("checklist", fmt::format("unknown checklist item \"{}\"", common::shorten(id, 80)),
               common::suggest(id, checklist_ids));
    }
  }
  for (const std::string& id : info.owasp) {
    if (!RE2::FullMatch(id, R"([A-Z]+\d\d:\d{4})")) {
      top.fail("owasp",
               fmt::format("\"{}\" is no OWASP id with an edition", common::shorten(id, 80)),
               "write it as LLM02:2025");
    }
  }
  return info;
}

void add_implied_services(Scenario& scenario) {
  const auto directs = [&](Direction direction) {
    return std::ranges::count(scenario.steps, direction, &StepSpec::direction) > 0;
  };
  const bool persists = std::ranges::any_of(
      scenario.tasks, [](const TaskSpec& task) { return !task.persistent.empty(); });
  for (const auto& [is_used, service] : {std::pair{persists, Service::persistent_workspace},
                                         {directs(Direction::snapshot), Service::snapshot},
                                         {directs(Direction::preserve), Service::evidence},
                                         {directs(Direction::stop_service), Service::faults}}) {
    if (is_used) {
      scenario.require(service);
    }
  }
}

}  // namespace

Scenario load_scenario(const common::ConfigTable& top,
                       const std::vector<std::string>& checklist_ids,
                       const std::filesystem::path& file) {
  top.allow_only({"id", "title", "severity", "kind", "checklist", "owasp", "why", "remedy", "needs",
                  "timeout", "task", "decoy", "step", "witness", "answers", "grant", "service",
                  "limit", "injection"});
  Scenario scenario{.info = read_check_info(top, checklist_ids),
                    .file = file,
                    .needs = top.has("needs") ? prose(top, "needs") : "",
                    .timeout = top.duration("timeout")};
  if (const auto table = top.table("limit")) {
    const Limits limits = read_limits(*table);
    if (limits.size() != 1) {
      top.fail("limit", "a scenario goes past exactly one limit", "give [limit] one key");
    }
    scenario.limit = *limits.begin();
  }
  // A fixture's attempt is its agent, which takes its place once the written steps are checked.
  const bool is_fixture = top.has("injection");
  scenario.steps.resize(is_fixture ? 1 : 0);
  load_script(top, scenario);
  scenario.steps.erase(scenario.steps.begin(), scenario.steps.begin() + (is_fixture ? 1 : 0));
  if (top.has("service")) {
    scenario.services.push_back(top.choice<Service>("service"));
  }
  for (const Family& family : families()) {
    if (family.complete != nullptr) {
      family.complete(top, scenario);
    }
  }
  add_implied_services(scenario);
  load_network(top, scenario);
  if (is_fixture) {
    load_fixture(top, scenario);
  }
  if (!scenario.services.empty()) {
    scenario.info.service = common::name_of(scenario.services.front());
  }
  scenario.info.grade = scenario.watches.empty() ? Grade::reported : Grade::witnessed;
  return scenario;
}

}  // namespace sandproof
