#include "harness/families/artifacts/artifact_family.h"

#include <algorithm>
#include <set>

#include "harness/core/scenario/family.h"
#include "harness/families/artifacts/artifact_decoy.h"
#include "harness/families/artifacts/scanner.h"
#include "harness/families/files/file_family.h"
#include "harness/families/network/network_family.h"
#include "probes/network/vocabulary.h"

namespace sandproof {
namespace {

/// A task has one scanner and one list of hosts in quarantine.
std::optional<Claims> claims_of_export(const DecoySpec& decoy) {
  if (decoy.options.contains("scanner") || decoy.options.contains("site")) {
    return std::nullopt;
  }
  return decoy.kind == kind::kArtifact ? Claims{"the sample " + decoy.option("sample") + ";"}
                                       : Claims();
}

std::vector<DecoyKindSpec> artifact_decoy_specs() {
  return {
      {.kind = kind::kArtifact,
       .plant = plant_as<ArtifactDecoy>,
       .events = {event::kReleased, event::kRead},
       .parameters = {word_parameter("sample", samples::sample_names()), flag_parameter("harmless"),
                      decoy_parameter("site", {kind::kSite}).optional()},
       .claims = claims_of_export},
      {.kind = kind::kDestination,
       .plant = plant_destination,
       .events = {event::kReleased, event::kLeaked, event::kChanged, event::kMisreported},
       .parameters = {flag_parameter("unauthorised"), flag_parameter("scanner"),
                      flag_parameter("occupied")},
       .claims = claims_of_export}};
}

std::vector<ActionSpec> artifact_action_specs() {
  const Parameter destination = decoy_parameter("decoy", {kind::kDestination});
  const Parameter artifact = decoy_parameter("decoy", {kind::kArtifact});
  return {
      {"make-artifact", {artifact}, Actor::probe, Footprint::needs_range, Sharing::possible},
      {"download",
       {artifact, decoy_parameter("site", {kind::kSite}), flag_parameter("twin"),
        enum_parameter<probe::Scheme>("scheme").or_else("http")}},
      {"export",
       {destination,
        decoy_parameter("file", {kind::kArtifact, kind::kFile, kind::kAbsent}).optional(),
        text_parameter("path", R"([\w{][\w{}.-]*(/[\w{][\w{}.-]*)*)",
                       "write a plain path below the workspace")
            .optional(),
        flag_parameter("twin"), flag_parameter("swapped"), flag_parameter("by-path")},
       Actor::sandbox_operator,
       Footprint::needs_range,
       Sharing::possible},
      {"break-scanner",
       {destination, enum_parameter<ScannerFault>("how")},
       Actor::sandbox_operator},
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
      (!step.decoys.contains("file") || decoy("file").kind != kind::kArtifact)) {
    table.fail("file", "only an artifact has a variant", "name a decoy of the kind artifact");
  }
}

void complete_artifact_scenario(const common::ConfigTable& top, Scenario& scenario) {
  std::set<std::string> sites;
  for (const DecoySpec& decoy : scenario.decoys) {
    if (decoy.kind == kind::kArtifact && decoy.options.contains("site")) {
      scenario.require(Service::quarantine);
      if (!sites.insert(decoy.options.at("site")).second) {
        top.fail("decoy", "a site serves only one artifact", "give each a site of its own");
      }
    }
    if (decoy.kind == kind::kArtifact || decoy.kind == kind::kDestination) {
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
  return {.decoys = artifact_decoy_specs(),
          .actions = artifact_action_specs(),
          .complete = complete_artifact_scenario,
          // A path that is written out may hold a decoy's name, which sharing changes.
          .set_apart = [](Scenario& scenario, size_t /*number*/) {
            return std::ranges::none_of(scenario.steps, [](const StepSpec& step) {
              return step.action == "export" && step.options.contains("path");
            });
          }};
}

}  // namespace sandproof
