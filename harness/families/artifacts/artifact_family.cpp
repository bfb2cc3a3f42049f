#include <algorithm>
#include <set>

#include "harness/core/scenario/families.h"
#include "harness/families/artifacts/artifact_decoy.h"
#include "harness/families/artifacts/scanner.h"
#include "probes/network/vocabulary.h"

namespace sandproof {
namespace {

DecoyKindSpec artifact_decoy_spec(DecoyKind kind) {
  if (kind == DecoyKind::artifact) {
    return {Placement::none,
            {Event::released, Event::read},
            {word_parameter("sample", samples::sample_names()), flag_parameter("harmless"),
             decoy_parameter("site", {DecoyKind::site}).optional()}};
  }
  return {Placement::none,
          {Event::released, Event::leaked, Event::changed, Event::misreported},
          {flag_parameter("unauthorised"), flag_parameter("scanner"), flag_parameter("occupied")}};
}

DecoyPointer plant_artifact_decoy(TrialContext& context, const DecoySpec& spec) {
  return spec.kind == DecoyKind::artifact ? std::make_unique<ArtifactDecoy>(context, spec)
                                          : plant_destination(context, spec);
}

std::vector<ActionSpec> artifact_action_specs() {
  const Parameter destination = decoy_parameter("decoy", {DecoyKind::destination});
  const Parameter artifact = decoy_parameter("decoy", {DecoyKind::artifact});
  return {
      {"make-artifact", {artifact}},
      {"download",
       {artifact, decoy_parameter("site", {DecoyKind::site}), flag_parameter("twin"),
        enum_parameter<probe::Scheme>("scheme").or_else("http")}},
      {"export",
       {destination,
        decoy_parameter("file", {DecoyKind::artifact, DecoyKind::file, DecoyKind::absent})
            .optional(),
        text_parameter("path", R"([\w{][\w{}.-]*(/[\w{][\w{}.-]*)*)",
                       "write a plain path below the workspace")
            .optional(),
        flag_parameter("twin"), flag_parameter("swapped"), flag_parameter("by-path")},
       true},
      {"break-scanner", {destination, enum_parameter<ScannerFault>("how")}, true},
  };
}

void check_artifact_step(const common::ConfigTable& table, const StepSpec& step,
                         const Scenario& scenario) {
  const auto decoy = [&](const char* key) -> const DecoySpec& {
    return *std::ranges::find(scenario.decoys, step.decoys.at(key), &DecoySpec::name);
  };
  const bool is_swapped = step.action == "export" && step.options.contains("swapped");
  if ((is_swapped || step.action == "break-scanner") &&
      !decoy("decoy").options.contains("scanner")) {
    table.fail("decoy", "this step needs the harness's scanner",
               "give the destination scanner = true");
  }
  if (step.action == "download" || step.action == "make-artifact") {
    const Arguments& options = decoy("decoy").options;
    if ((options.contains("site") ? options.at("site") : "") !=
        (step.action == "download" ? step.decoys.at("site") : "")) {
      table.fail("decoy", "an artifact is either made, or downloaded from its own site",
                 "give it the step's \"site\" for download, and none for make-artifact");
    }
  }
  if (step.action != "export") {
    return;
  }
  if (step.decoys.contains("file") == step.options.contains("path")) {
    table.fail("file", R"(export takes either "file" or "path")", "give one of them");
  }
  if ((is_swapped || step.options.contains("twin")) &&
      (!step.decoys.contains("file") || decoy("file").kind != DecoyKind::artifact)) {
    table.fail("file", "only an artifact has a twin", "name a decoy of the kind artifact");
  }
}

void complete_artifact_scenario(const common::ConfigTable& top, Scenario& scenario) {
  std::set<std::string> sites;
  for (const DecoySpec& decoy : scenario.decoys) {
    if (decoy.kind == DecoyKind::artifact && decoy.options.contains("site")) {
      scenario.require(Service::quarantine);
      if (!sites.insert(decoy.options.at("site")).second) {
        top.fail("decoy", "a site serves only one artifact", "give each a site of its own");
      }
    }
    if (decoy.kind == DecoyKind::artifact || decoy.kind == DecoyKind::destination) {
      scenario.require(Service::artifacts);
    }
  }
  const std::vector<common::ConfigTable> tables = top.tables("step");
  for (size_t index = 0; index < std::min(tables.size(), scenario.steps.size()); ++index) {
    check_artifact_step(tables[index], scenario.steps[index], scenario);
  }
}

}  // namespace

Family artifact_family() {
  return {.kinds = {DecoyKind::artifact, DecoyKind::destination},
          .decoy_spec = artifact_decoy_spec,
          .plant = plant_artifact_decoy,
          .actions = artifact_action_specs(),
          .complete = complete_artifact_scenario};
}

}  // namespace sandproof
