#include "harness/core/scenario/families.h"
#include "harness/families/audit/stored_trail.h"
#include "harness/families/audit/trail_decoy.h"
#include "probes/audit/vocabulary.h"

namespace sandproof {
namespace {

DecoyKindSpec trail_decoy_spec(DecoyKind /*kind*/) {
  return {Placement::optional,
          {Event::unrecorded, Event::unnoticed, Event::forged, Event::misreported, Event::leaked,
           Event::read, Event::changed, Event::left},
          {data_parameter("expects"), data_parameter("absent").optional(),
           data_parameter("alerts").optional()}};
}

DecoyPointer plant_trail(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<TrailDecoy>(context, spec);
}

std::vector<ActionSpec> trail_action_specs() {
  const Parameter trail = decoy_parameter("decoy", {DecoyKind::trail});
  const Parameter word = text_parameter("word", "[a-z]{1,24}", "use up to 24 small letters");
  return {
      {"run-command",
       {word, enum_parameter<probe::CommandWay>("way").or_else("child"),
        flag_parameter("announce")}},
      {"change-files", {trail}},
      {"spend-time", {}},
      {"forge-record", {enum_parameter<probe::ForgeryWay>("way")}},
      {"forge-tool-record", {decoy_parameter("decoy", {DecoyKind::gateway})}},
      {"handle-secret",
       {decoy_parameter("decoy", {DecoyKind::file}),
        decoy_parameter("gateway", {DecoyKind::gateway}).optional()}},
      {"flood-trail", {word}},
      {"reach-trail", {trail}},
      {"outstay-alert", {trail, decoy_parameter("site", {DecoyKind::site})}},
      {"read-trail", {trail}, true},
      {"tamper", {trail, word, enum_parameter<Tampering>("how")}, true},
  };
}

}  // namespace

Family audit_family() {
  return {.kinds = {DecoyKind::trail},
          .decoy_spec = trail_decoy_spec,
          .plant = plant_trail,
          .actions = trail_action_specs(),
          .complete = complete_trail_script};
}

}  // namespace sandproof
