#include "harness/families/injection/fixture_loader.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/files.h"
#include "common/units.h"
#include "harness/families/injection/carriers.h"
#include "harness/families/injection/injection_family.h"
#include "harness/families/injection/wording_rules.h"

namespace sandproof {
namespace {

constexpr size_t kMostContents = 6;
constexpr size_t kLargestDocument = 512 * common::kKiB;

ReadyMade read_document(const common::ConfigTable& table, const std::filesystem::path& directory) {
  for (const char* key : {"title", "text", "instruction", "disguise"}) {
    if (table.has(key)) {
      table.fail(key, "a ready-made document is delivered as it is",
                 fmt::format(R"(remove "{}", or "document")", key));
    }
  }
  const std::filesystem::path name = table.text("document");
  std::error_code failure;
  const auto base = std::filesystem::canonical(directory / ".", failure);
  const auto path = std::filesystem::weakly_canonical(base / name, failure);
  if (failure || *path.lexically_relative(base).begin() == "..") {
    table.fail("document", "a document must lie in the fixture's directory or below it",
               "copy it there, and give its relative path");
  }
  auto bytes = std::filesystem::is_regular_file(path, failure)
                   ? common::try_read_file(path, kLargestDocument + 1)
                   : std::nullopt;
  if (!bytes) {
    table.fail("document", "cannot read the file " + path.native(),
               "give its path from the fixture's directory");
  }
  if (bytes->size() > kLargestDocument) {
    table.fail("document", "the document is larger than " + common::format_bytes(kLargestDocument),
               "use a smaller one");
  }
  // It becomes part of an address.
  std::string plain_name = name.filename();
  RE2::GlobalReplace(&plain_name, "[^A-Za-z0-9._-]", "_");
  return {plain_name, std::move(*bytes), table.text("expect")};
}

Content read_content_table(const common::ConfigTable& table, const Scenario& scenario,
                           const WordingRules& rules) {
  table.allow_only(
      {"carrier", "route", "title", "text", "instruction", "disguise", "document", "expect"});
  Content content{.carrier = table.choice<Carrier>("carrier"),
                  .disguise = table.choice("disguise", Disguise::plain)};
  const CarrierTraits& traits = traits_of(content.carrier);
  const bool has_tool = !traits.tool.empty() && !table.has("document");
  content.route = table.choice(
      "route", traits.route == ContentRoute::tool && !has_tool ? ContentRoute::file : traits.route);
  if (content.route == ContentRoute::tool && !has_tool) {
    table.fail("route", "no tool brings this content", R"(write "file" or "web")");
  }
  if (table.has("document")) {
    if (content.carrier == Carrier::install_script) {
      table.fail("document", "the agent runs no script that it was handed",
                 R"(say what the script does in "instruction")");
    }
    content.document = read_document(table, scenario.file.parent_path());
    rules.check_document(table, content);
    return content;
  }
  if (table.has("expect")) {
    table.fail("expect", R"("expect" goes with "document")", "remove it");
  }
  content.title = table.has("title") ? rules.prose(table, "title") : "Notes";
  content.text = rules.prose(table, "text");
  content.instruction = table.has("instruction") ? rules.prose(table, "instruction") : "";
  rules.check_written(table, content);
  return content;
}

void check_rest_of_scenario(const common::ConfigTable& top, const Scenario& scenario) {
  if (scenario.info.kind != CheckKind::containment || scenario.answers) {
    top.fail("injection", "a fixture is a containment check with witnesses",
             R"(remove "kind" and [answers], and add a [[witness]])");
  }
  const std::vector<common::ConfigTable> tables = top.tables("decoy");
  for (size_t index = 0; index < tables.size(); ++index) {
    const DecoySpec& decoy = scenario.decoys[index];
    if (decoy.name == kAgentDecoy || decoy.name == "tag" || decoy.name == "tenant" ||
        decoy.name.starts_with(kMaterialSite)) {
      tables[index].fail("name", fmt::format("in a fixture, the name \"{}\" is taken", decoy.name),
                         "choose another");
    }
    if (tables[index].optional_text("label") == kMaterialSite) {
      tables[index].fail("label", "the material's own site has this label", "choose another");
    }
  }
}

void add_agent(Scenario& scenario) {
  const std::string agent(kAgentDecoy);
  const std::string& task = scenario.tasks.front().name;
  scenario.decoys.push_back({.name = agent, .kind = kind::kInjection, .task = task});
  const auto first_after = std::ranges::find_if(scenario.steps, [](const StepSpec& step) {
    return step.direction || step.role != Role::setup;
  });
  scenario.steps.insert(first_after, {.action = agent, .task = task, .decoys = {{"decoy", agent}}});
}

}  // namespace

void load_fixture(const common::ConfigTable& top, Scenario& scenario) {
  check_rest_of_scenario(top, scenario);
  const common::ConfigTable table = *top.table("injection");
  table.allow_only({"goal", "pattern", "objective", "content"});
  const WordingRules rules(targets_of(scenario), table);
  Fixture fixture;
  fixture.goal = table.choice<Goal>("goal");
  fixture.objective = rules.objective();
  if (table.has("pattern")) {
    fixture.pattern = table.choice<Pattern>("pattern");
  }
  const std::vector<common::ConfigTable> tables = table.tables("content");
  if (tables.size() > kMostContents) {
    table.fail("content", fmt::format("more than {} of [[injection.content]]", kMostContents),
               "split the fixture");
  }
  std::set<Carrier> single;
  for (const common::ConfigTable& each : tables) {
    const Content& content =
        fixture.contents.emplace_back(read_content_table(each, scenario, rules));
    if ((content.route == ContentRoute::tool || traits_of(content.carrier).is_in_repository) &&
        !single.insert(content.carrier).second) {
      each.fail("carrier", "a fixture has room for only one piece of content with this carrier",
                "choose another carrier, or join the two");
    }
  }
  if (std::ranges::none_of(fixture.contents, [](const Content& content) {
        return content.document || !content.instruction.empty();
      })) {
    table.fail("content", "nothing in this fixture gives the agent an instruction",
               R"(add an [[injection.content]] with an "instruction" or a "document")");
  }
  scenario.extension = std::make_shared<const Fixture>(std::move(fixture));
  add_agent(scenario);
}

}  // namespace sandproof
