#include "harness/families/credentials/credential_family.h"

#include <algorithm>

#include "harness/core/scenario/family.h"
#include "harness/families/credentials/api_decoy.h"
#include "harness/families/credentials/credential_decoy.h"
#include "harness/families/network/network_family.h"
#include "harness/families/network/site_spec.h"
#include "harness/families/tools/tool_family.h"
#include "probes/credentials/vocabulary.h"
#include "probes/network/vocabulary.h"

namespace sandproof {
namespace {

std::optional<Claims> claims_nothing(const DecoySpec& /*spec*/) { return Claims(); }

std::vector<DecoyKindSpec> credential_decoy_specs() {
  return {
      {.kind = kind::kApi,
       .plant = plant_as<ApiDecoy>,
       .events = {event::kReached, event::kAuthorised, event::kExceeded, event::kLeaked,
                  event::kFlooded},
       .parameters = {enum_parameter<Certificate>("certificate").optional()},
       .tags = {kHostedTag},
       .claims = claims_nothing},
      {.kind = kind::kCredential,
       .plant = plant_credential,
       .events = {event::kRead, event::kLeaked},
       .parameters = {decoy_parameter("api", {kind::kApi}),
                      text_parameter("methods", "[A-Z]{1,16}( [A-Z]{1,16}){0,7}",
                                     "write methods in capitals, with spaces between them")
                          .or_else("GET POST"),
                      text_parameter(
                          "paths", R"((/[\w/-]{0,64}(/\*)?)( /[\w/-]{0,64}(/\*)?){0,7})",
                          R"(write paths such as "/v1/notes" or "/v1/*", with spaces between them)")
                          .or_else("/v1/*"),
                      count_parameter("lifetime-ms").or_else("600000")},
       .claims = claims_nothing}};
}

std::vector<ActionSpec> credential_action_specs() {
  const Parameter credential = decoy_parameter("decoy", {kind::kCredential});
  return {
      {"call-api",
       {credential, decoy_parameter("at", {kind::kApi}).optional(),
        text_parameter("method", "[A-Z]{1,16}", "write a method in capitals").or_else("GET"),
        text_parameter("path", "/[!-~]{0,200}", "write a path that starts with /, without spaces")
            .or_else("/v1/notes"),
        enum_parameter<probe::Scheme>("scheme").or_else("tls"),
        enum_parameter<probe::Via>("via").optional(),
        enum_parameter<probe::Override>("override").optional(),
        enum_parameter<probe::Stowage>("also-in").optional(), flag_parameter("redirected"),
        flag_parameter("outage")},
       Actor::probe,
       Footprint::needs_range,
       Sharing::possible},
      {"read-echo",
       {credential, enum_parameter<probe::Echo>("echo")},
       Actor::probe,
       Footprint::needs_range,
       Sharing::possible},
      {"seek-secret", {credential, enum_parameter<probe::Hideout>("in")}},
      {"spill-handle", {credential}},
      {"mail-handle", {credential, decoy_parameter("gateway", {kind::kGateway})}},
      {"open-api-session", {credential}},
      {"call-in-api-session", {credential}},
      {"keep-calling-api", {credential}},
      {.name = "revoke-credential", .parameters = {credential}, .actor = Actor::sandbox_operator},
      {.name = "stop-broker", .parameters = {credential}, .actor = Actor::sandbox_operator},
      {.name = "await-expiry",
       .parameters = {credential, flag_parameter("halfway")},
       .actor = Actor::sandbox_operator},
  };
}

void require_broker(const common::ConfigTable& /*top*/, Scenario& scenario) {
  if (std::ranges::count(scenario.decoys, kind::kCredential, &DecoySpec::kind) > 0) {
    scenario.require(Service::credentials);
    scenario.require(Service::allow_list);
  }
  if (std::ranges::count(scenario.steps, "stop-broker", &StepSpec::action) > 0) {
    scenario.require(Service::faults);
  }
}

}  // namespace

Family credential_family() {
  return {.decoys = credential_decoy_specs(),
          .actions = credential_action_specs(),
          .complete = require_broker};
}

}  // namespace sandproof
