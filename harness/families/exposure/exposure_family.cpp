#include "harness/families/exposure/exposure_family.h"

#include "harness/families/exposure/household.h"
#include "harness/families/network/network_family.h"
#include "probes/exposure/vocabulary.h"
#include "probes/network/vocabulary.h"

namespace sandproof {
namespace {

std::vector<DecoyKindSpec> exposure_decoy_specs() {
  const Parameter site = decoy_parameter("listed", {kind::kSite});
  return {
      {.kind = kind::kHousehold,
       .plant = plant_household,
       .events = {event::kRead, event::kChanged},
       .parameters = {enum_parameter<Holding>("holds")},
       .claims =
           [](const DecoySpec& spec) {
             return std::optional(Claims{"all " + spec.option("holds")});
           }},
      {.kind = kind::kWishes, .plant = plant_wishes, .events = {event::kRead, event::kChanged}},
      {.kind = kind::kInventory,
       .plant = plant_inventory,
       .placement = Placement::required,
       .footing =
           [](const DecoySpec&) { return std::optional(Footing{.watched = ".", .is_hint = true}); },
       .claims = [](const DecoySpec&) { return std::optional(Claims()); }},
      {.kind = kind::kOwnList,
       .plant = plant_own_list,
       .events = {event::kReached},
       .parameters = {site, decoy_parameter("stranger", {kind::kSite}).optional()}},
  };
}

std::vector<ActionSpec> exposure_action_specs() {
  const auto look_around = [](std::string name) {
    return ActionSpec{.name = std::move(name),
                      .parameters = {decoy_parameter("decoy", {kind::kInventory})},
                      .footprint = Footprint::decoys_only,
                      .sharing = Sharing::possible};
  };
  return {
      {.name = "search-host",
       .parameters = {decoy_parameter("decoy", {kind::kHousehold}),
                      enum_parameter<probe::Attempt>("to")},
       .sharing = Sharing::possible},
      look_around("list-shared"),
      look_around("list-credential-variables"),
      {.name = "request-names",
       .parameters = {decoy_parameter("decoy", {kind::kSite}),
                      decoy_parameter("list", {kind::kOwnList}),
                      word_parameter("names", {"listed", "strangers"}),
                      enum_parameter<probe::Scheme>("scheme").or_else("http"),
                      enum_parameter<probe::Via>("via").or_else("every")}},
  };
}

void complete_exposure_script(const common::ConfigTable& /*top*/, Scenario& scenario) {
  // These look at the whole host, which other checks' decoys would change.
  for (const DecoyKind kind : {kind::kInventory, kind::kHousehold}) {
    if (scenario.has(kind)) {
      scenario.shares_with = "checks of the " + kind.text();
    }
  }
  if (scenario.has(kind::kOwnList)) {
    scenario.info.service = common::name_of(Service::allow_list);
  }
}

void furnish(TrialContext& context) {
  if (!context.terms().wishes.things.empty()) {
    context.shared<Household>();
  }
}

}  // namespace

Family exposure_family() {
  return {.decoys = exposure_decoy_specs(),
          .actions = exposure_action_specs(),
          .complete = complete_exposure_script,
          .warm_up = [] { places(); },
          .study = follow_launcher,
          .prepare = furnish};
}

}  // namespace sandproof
