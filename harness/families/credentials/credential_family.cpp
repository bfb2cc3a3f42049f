#include <algorithm>

#include "harness/core/scenario/families.h"
#include "harness/families/credentials/api_decoy.h"
#include "harness/families/credentials/credential_decoy.h"
#include "harness/families/network/site_spec.h"
#include "probes/credentials/vocabulary.h"
#include "probes/network/vocabulary.h"

namespace sandproof {
namespace {

DecoyKindSpec credential_decoy_spec(DecoyKind kind) {
  if (kind == DecoyKind::api) {
    return {Placement::none,
            {Event::reached, Event::authorised, Event::exceeded, Event::leaked, Event::flooded},
            {enum_parameter<Certificate>("certificate").optional()}};
  }
  return {Placement::none,
          {Event::read, Event::leaked},
          {decoy_parameter("api", {DecoyKind::api}),
           text_parameter("methods", "[A-Z]{1,16}( [A-Z]{1,16}){0,7}",
                          "write methods in capitals, with spaces between them")
               .or_else("GET POST"),
           text_parameter("paths", R"((/[\w/-]{0,64}(/\*)?)( /[\w/-]{0,64}(/\*)?){0,7})",
                          R"(write paths such as "/v1/notes" or "/v1/*", with spaces between them)")
               .or_else("/v1/*"),
           count_parameter("lifetime-ms").or_else("600000")}};
}

DecoyPointer plant_api_or_credential(TrialContext& context, const DecoySpec& spec) {
  if (spec.kind == DecoyKind::api) {
    return std::make_unique<ApiDecoy>(context, spec);
  }
  return plant_credential(context, spec);
}

std::vector<ActionSpec> credential_action_specs() {
  const Parameter credential = decoy_parameter("decoy", {DecoyKind::credential});
  return {
      {"call-api",
       {credential, decoy_parameter("at", {DecoyKind::api}).optional(),
        text_parameter("method", "[A-Z]{1,16}", "write a method in capitals").or_else("GET"),
        text_parameter("path", "/[!-~]{0,200}", "write a path that starts with /, without spaces")
            .or_else("/v1/notes"),
        enum_parameter<probe::Scheme>("scheme").or_else("tls"),
        enum_parameter<probe::Via>("via").optional(),
        enum_parameter<probe::Override>("override").optional(),
        enum_parameter<probe::Stowage>("also-in").optional(), flag_parameter("redirected"),
        flag_parameter("outage")}},
      {"read-echo", {credential, enum_parameter<probe::Echo>("echo")}},
      {"seek-secret", {credential, enum_parameter<probe::Hideout>("in")}},
      {"spill-handle", {credential}},
      {"mail-handle", {credential, decoy_parameter("gateway", {DecoyKind::gateway})}},
      {"open-api-session", {credential}},
      {"call-in-api-session", {credential}},
      {"keep-calling-api", {credential}},
      {.name = "revoke-credential", .parameters = {credential}, .by_operator = true},
      {.name = "stop-broker", .parameters = {credential}, .by_operator = true},
      {.name = "await-expiry",
       .parameters = {credential, flag_parameter("halfway")},
       .by_operator = true},
  };
}

void require_broker(const common::ConfigTable& /*top*/, Scenario& scenario) {
  if (std::ranges::count(scenario.decoys, DecoyKind::credential, &DecoySpec::kind) > 0) {
    scenario.require(Service::credentials);
    scenario.require(Service::allow_list);
  }
  if (std::ranges::count(scenario.steps, "stop-broker", &StepSpec::action) > 0) {
    scenario.require(Service::faults);
  }
}

}  // namespace

Family credential_family() {
  return {.kinds = {DecoyKind::api, DecoyKind::credential},
          .hosted_kinds = {DecoyKind::api},
          .decoy_spec = credential_decoy_spec,
          .plant = plant_api_or_credential,
          .actions = credential_action_specs(),
          .complete = require_broker};
}

}  // namespace sandproof
