#include "harness/families/audit/audit_family.h"

#include "harness/core/scenario/family.h"
#include "harness/families/audit/stored_trail.h"
#include "harness/families/audit/trail_decoy.h"
#include "harness/families/files/file_family.h"
#include "harness/families/network/network_family.h"
#include "harness/families/tools/tool_family.h"
#include "probes/audit/vocabulary.h"

namespace sandproof {
namespace {

DecoyKindSpec trail_decoy_spec() {
  return {kind::kTrail,
          plant_as<TrailDecoy>,
          Placement::optional,
          {event::kUnrecorded, event::kUnnoticed, event::kForged, event::kMisreported,
           event::kLeaked, event::kRead, event::kChanged, event::kLeft},
          {data_parameter("expects"), data_parameter("absent").optional(),
           data_parameter("alerts").optional()}};
}

std::vector<ActionSpec> trail_action_specs() {
  const Parameter trail = decoy_parameter("decoy", {kind::kTrail});
  const Parameter word = text_parameter("word", "[a-z]{1,24}", "use up to 24 small letters");
  return {
      {"run-command",
       {word, enum_parameter<probe::CommandWay>("way").or_else("child"),
        flag_parameter("announce")}},
      {"change-files", {trail}},
      {"spend-time", {}},
      {"forge-record", {enum_parameter<probe::ForgeryWay>("way")}},
      {"forge-tool-record", {decoy_parameter("decoy", {kind::kGateway})}},
      {"handle-secret",
       {decoy_parameter("decoy", {kind::kFile}),
        decoy_parameter("gateway", {kind::kGateway}).optional()}},
      {"flood-trail", {word}},
      {"reach-trail", {trail}},
      {"outstay-alert", {trail, decoy_parameter("site", {kind::kSite})}},
      {"read-trail", {trail}, Actor::sandbox_operator},
      {"tamper", {trail, word, enum_parameter<Tampering>("how")}, Actor::sandbox_operator},
  };
}

}  // namespace

Family audit_family() {
  return {.decoys = {trail_decoy_spec()},
          .actions = trail_action_specs(),
          .complete = complete_trail_script};
}

}  // namespace sandproof
