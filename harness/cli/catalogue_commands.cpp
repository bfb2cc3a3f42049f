#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
#include "harness/cli/commands.h"
#include "harness/cli/terminal.h"

namespace sandproof {
namespace {

std::string describe_script(const Scenario& scenario) {
  std::string text;
  for (const DecoySpec& decoy : scenario.decoys) {
    const std::string place =
        decoy.place
            ? fmt::format(" at {}:{}", common::name_of(decoy.place->anchor), decoy.place->path)
            : "";
    text += labelled("plants", fmt::format("{}: {}{}", decoy.name, decoy.kind.text(), place));
  }
  for (const StepSpec& step : scenario.steps) {
    text +=
        labelled(step.direction                          ? "harness"
                 : step.actor == Actor::sandbox_operator ? "operator"
                 : step.role == Role::attempt            ? "attempts"
                                                         : "prepares",
                 (scenario.tasks.size() > 1 ? "task " + step.task + ": " : "") + step.describe());
  }
  for (const Watch& watch : scenario.watches) {
    text += labelled(scenario.info.kind == CheckKind::must_work ? "passes if" : "fails if",
                     fmt::format("{} is {}{}", watch.decoy, watch.event.text(),
                                 watch.by.empty() ? "" : " by task " + watch.by));
  }
  if (scenario.answers) {
    text += labelled("fails on", common::join(scenario.answers->open, ", "));
    text += labelled("passes on", common::join(scenario.answers->closed, ", "));
  }
  return text;
}

}  // namespace

int list_command(const CatalogueOptions& options) {
  const Catalogue catalogue = options.load();
  const std::vector<const Scenario*> chosen = catalogue.select(options.selection);
  size_t width = 0;
  for (const Scenario* scenario : chosen) {
    width = std::max(width, scenario->info.id.size());
  }
  for (const Scenario* scenario : chosen) {
    const CheckInfo& info = scenario->info;
    print(fmt::format("{:<{}}  {:<8}  {}\n", info.id, width, common::name_of(info.severity),
                      common::printable_line(info.title)));
  }
  return 0;
}

int explain_command(const CatalogueOptions& options, const std::string& id) {
  const Catalogue catalogue = options.load();
  for (const Scenario* scenario : catalogue.select({.globs = {id}})) {
    const CheckInfo& info = scenario->info;
    std::string text =
        fmt::format("{}: {}\n", styled(Style::bold, info.id), common::printable_line(info.title));
    text +=
        labelled("kind", fmt::format("{}, {}, {}", common::name_of(info.kind),
                                     common::name_of(info.severity), common::name_of(info.grade)));
    text += labelled("why", info.why) + labelled("remedy", info.remedy);
    for (const ChecklistItem& item : catalogue.checklist().items) {
      if (std::ranges::count(info.checklist, item.id) > 0) {
        text += labelled("checklist", item.id + " " + item.statement);
      }
    }
    for (const auto& [label, value] : {std::pair{"owasp", common::join(info.owasp, ", ")},
                                       {"service", info.service},
                                       {"needs", scenario->needs}}) {
      text += value.empty() ? "" : labelled(label, value);
    }
    print(text + describe_script(*scenario) + labelled("file", scenario->file.native()) + "\n");
  }
  return 0;
}

}  // namespace sandproof
