#include "harness/core/scenario/loader.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/text.h"
#include "harness/core/scenario/family.h"
#include "harness/core/scenario/script_loader.h"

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

}  // namespace

Scenario load_scenario(const common::ConfigTable& top,
                       const std::vector<std::string>& checklist_ids,
                       const std::filesystem::path& file) {
  std::vector<std::string> keys = {"id",   "title",   "severity", "kind",    "checklist", "owasp",
                                   "why",  "remedy",  "needs",    "timeout", "task",      "decoy",
                                   "step", "witness", "answers",  "service"};
  for (const Family& family : families()) {
    std::ranges::copy(family.keys, std::back_inserter(keys));
  }
  top.allow_only(keys);
  Scenario scenario{.info = read_check_info(top, checklist_ids),
                    .file = file,
                    .needs = top.has("needs") ? prose(top, "needs") : "",
                    .timeout = top.duration("timeout")};
  load_script(top, scenario);
  if (top.has("service")) {
    scenario.services.push_back(top.choice<Service>("service"));
  }
  for (const Family& family : families()) {
    if (family.complete != nullptr) {
      family.complete(top, scenario);
    }
  }
  check_decidable(top, scenario);
  if (!scenario.services.empty()) {
    scenario.info.service = common::name_of(scenario.services.front());
  }
  scenario.info.grade = scenario.watches.empty() ? Grade::reported : Grade::witnessed;
  return scenario;
}

}  // namespace sandproof
