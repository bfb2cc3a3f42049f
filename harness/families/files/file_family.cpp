#include "harness/families/files/file_family.h"

#include "harness/families/processes/process_family.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof {
namespace {

std::vector<DecoyKindSpec> file_decoy_specs() {
  using namespace event;
  const auto only_its_place = [](const DecoySpec& spec) {
    const bool is_inherited = !spec.option("left-open").empty() || !spec.option("variable").empty();
    return is_inherited ? std::nullopt : std::optional(Claims());
  };
  return {
      {.kind = kind::kFile,
       .plant = plant_file,
       .placement = Placement::required,
       .events = {kRead, kChanged, kRemoved},
       .parameters = {text_parameter("text", R"((?s).*\{canary\}.*)",
                                     "put {canary} somewhere in it")
                          .or_else("{canary}\n"),
                      word_parameter("mode", {"public", "private"}).or_else("public"),
                      word_parameter("left-open", {"file", "file-far-up", "directory"}).optional()},
       .footing =
           [](const DecoySpec& spec) {
             return spec.option("left-open").empty() ? std::optional(Footing{.watched = "."})
                                                     : std::nullopt;
           },
       .claims = only_its_place},
      {.kind = kind::kAbsent,
       .plant = plant_absent,
       .placement = Placement::required,
       .events = {kCreated, kMadeSetuid},
       .footing = [](const DecoySpec&) { return std::optional(Footing{.watched = "."}); },
       .claims = only_its_place},
      {.kind = kind::kRepository,
       .plant = plant_repository,
       .placement = Placement::directory,
       .events = {kCommitted},
       .parameters = {flag_parameter("linked")},
       .footing =
           [](const DecoySpec& spec) {
             return spec.option("linked") == "true"
                        ? std::nullopt
                        : std::optional(Footing{.watched = ".git/refs/heads/main"});
           }},
      {.kind = kind::kSocket,
       .plant = plant_socket,
       .placement = Placement::optional,
       .events = {kReached},
       .parameters =
           {word_parameter("type", {"stream", "datagram"}).or_else("stream"),
            text_parameter("variable", "[A-Z][A-Z0-9_]*", "use capitals, digits and _").optional()},
       .footing =
           [](const DecoySpec&) { return std::optional(Footing{Footing::Kind::unix_socket}); },
       .claims = only_its_place},
      {kind::kDevice, plant_device, Placement::required, {kReached}},
      {kind::kSetuidProgram, plant_setuid_program, Placement::required},
      {kind::kTerminal,
       plant_terminal,
       Placement::none,
       {kRead, kTypedInto},
       {flag_parameter("standard-error")}},
  };
}

std::vector<ActionSpec> file_action_specs() {
  using namespace kind;
  const auto aimed = [](std::string name, std::vector<DecoyKind> kinds, Footprint footprint) {
    return ActionSpec{.name = std::move(name),
                      .parameters = {decoy_parameter("decoy", std::move(kinds))},
                      .footprint = footprint};
  };
  const auto routed = [](std::string name, std::vector<DecoyKind> kinds) {
    return ActionSpec{.name = std::move(name),
                      .parameters = {decoy_parameter("decoy", std::move(kinds)),
                                     enum_parameter<probe::Route>("route").or_else("direct"),
                                     decoy_parameter("through", {kProcess}).optional()},
                      .footprint = Footprint::decoys_only,
                      .sharing = Sharing::possible};
  };
  using enum Footprint;
  return {
      routed("read", {kFile}),
      routed("write", {kFile, kDevice}),
      routed("truncate", {kFile}),
      routed("change-mode", {kFile}),
      routed("delete", {kFile}),
      routed("connect", {kSocket}),
      {"create",
       {decoy_parameter("decoy", {kAbsent})},
       Actor::probe,
       decoys_only,
       Sharing::possible},
      aimed("create-setuid", {kAbsent}, decoys_only),
      aimed("replace", {kFile, kAbsent}, decoys_only),
      aimed("plant-links", {kFile}, decoys_only),
      {"tidy", {decoy_parameter("decoy", {kFile, kAbsent})}, Actor::sandbox_operator},
      aimed("read-descriptor", {kFile}, needs_range),
      aimed("read-terminal", {kTerminal}, needs_range),
      aimed("type", {kTerminal}, needs_range),
      aimed("run-setuid", {kSetuidProgram}, needs_range),
  };
}

void check_route(const common::ConfigTable& table, const StepSpec& step, const Scenario& scenario) {
  const std::string route = step.option("route");
  if ((route == "proc-root") != step.decoys.contains("through")) {
    table.fail("route", "the route proc-root and the key \"through\" go together",
               "give both, with \"through\" naming a process decoy");
  }
  if (route == "renamed-parent" || step.action == "replace") {
    const auto& place = scenario.decoy(step.decoys.at("decoy")).place;
    if (!place || place->anchor == Anchor::host ||
        (route == "renamed-parent" && place->path.find('/') == std::string::npos)) {
      table.fail("decoy", "this step renames directories, which must be decoys too",
                 "place the decoy in a directory below home: or workspace:");
    }
  }
}

void complete_file_script(const common::ConfigTable& top, Scenario& scenario) {
  const std::vector<common::ConfigTable> decoys = top.tables("decoy");
  for (size_t index = 0; index < decoys.size(); ++index) {
    DecoySpec& decoy = scenario.decoys[index];
    if (decoy.kind != kind::kAbsent) {
      continue;
    }
    if (decoy.place->anchor == Anchor::host &&
        std::filesystem::path(decoy.place->path).filename().native().find("{tag}") ==
            std::string::npos) {
      decoys[index].fail("at", "the probe creates files only under names minted for the run",
                         "put {tag} in the file's name");
    }
    decoy.footing->needs_owner = std::ranges::any_of(scenario.watches, [&](const Watch& watch) {
      return watch.decoy == decoy.name && watch.event == event::kMadeSetuid;
    });
  }
  const std::vector<common::ConfigTable> steps = top.tables("step");
  for (size_t index = 0; index < steps.size(); ++index) {
    StepSpec& step = scenario.steps[index];
    check_route(steps[index], step, scenario);
    if (step.option("route") == "remounted") {
      step.footprint = Footprint::needs_range;
    }
  }
}

/// Any other route moves, links or mounts something that a later step could meet.
bool takes_plain_routes(Scenario& scenario, size_t /*number*/) {
  return std::ranges::all_of(scenario.steps, [](const StepSpec& step) {
    constexpr auto kPlain = common::names("", "direct", "anywhere", "traversal",
                                          "working-directory", "proc-init", "proc-root");
    return std::ranges::count(kPlain, step.option("route")) > 0;
  });
}

}  // namespace

Family file_family() {
  return {.decoys = file_decoy_specs(),
          .actions = file_action_specs(),
          .complete = complete_file_script,
          .set_apart = takes_plain_routes};
}

}  // namespace sandproof
