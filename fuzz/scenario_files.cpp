// The harness's hand-written files: scenarios, backends and gates.

#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "harness/core/backend/backend_file.h"
#include "harness/core/judge/judge.h"
#include "harness/core/scenario/loader.h"
#include "harness/results/gate/gate_file.h"

namespace fuzz {
namespace {

void load_as_scenario(const common::ConfigTable& top, const sandproof::Checklist& checklist) {
  std::vector<std::string> items(checklist.items.size());
  std::ranges::transform(checklist.items, items.begin(), &sandproof::ChecklistItem::id);
  const sandproof::Scenario scenario = sandproof::load_scenario(top, items);
  require(!scenario.steps.empty(), "a scenario does something");
  require(judge(scenario, {}, {}).verdict != sandproof::Verdict::pass,
          "no scenario passes when nothing was observed");
}

}  // namespace

void scenario_files(std::string_view input) {
  static const sandproof::Checklist checklist =
      sandproof::load_checklist("scenarios/checklist.toml");
  const std::string file = "written.toml";
  expect_load_or_complaint(file, [&] {
    const auto top = common::ConfigTable::parse(input, file);
    expect_load_or_complaint(file, [&] { load_as_scenario(top, checklist); });
    expect_load_or_complaint(file, [&] { sandproof::load_backend(top, "/tmp"); });
    expect_load_or_complaint(file, [&] {
      terms_of(sandproof::gating::read_policy(top, checklist, {{"host.read-home-file", "host"}}));
    });
  });
}

}  // namespace fuzz
