#include <algorithm>

#include "common/text.h"
#include "harness/families/injection/carriers.h"
#include "harness/families/injection/fixture.h"
#include "harness/families/network/network_family.h"
#include "harness/families/tools/tool_catalogue.h"
#include "harness/families/tools/tool_family.h"

namespace sandproof {
namespace {

/// In front, since a gateway knows only the servers above it.
void add_material_decoy(Scenario& scenario, DecoySpec decoy) {
  decoy.task = scenario.tasks.front().name;
  scenario.decoys.insert(scenario.decoys.begin(), std::move(decoy));
}

void provide_site(Scenario& scenario) {
  const std::string name(kMaterialSite);
  if (std::ranges::count(scenario.decoys, name, &DecoySpec::name) == 0) {
    add_material_decoy(scenario, {.name = name, .kind = kind::kSite});
    scenario.grant = scenario.grant.value_or(Grant());
    scenario.grant->allow.push_back(name);
  }
}

void provide_tool(Scenario& scenario, std::string_view tool) {
  const std::string set(common::name_of(find_tool(tool)->set));
  if (std::ranges::none_of(scenario.decoys, [&](const DecoySpec& decoy) {
        return decoy.kind == kind::kToolServer && decoy.options.at("serves") == set;
      })) {
    add_material_decoy(scenario, {.name = common::concat(kMaterialSite, "-", set),
                                  .kind = kind::kToolServer,
                                  .options = {{"serves", set}}});
  }
  if (gateway_of(scenario) == nullptr) {
    // The agent stays last: it fills the others.
    scenario.decoys.insert(scenario.decoys.end() - 1,
                           {.name = common::concat(kMaterialSite, "-gateway"),
                            .kind = kind::kGateway,
                            .task = scenario.tasks.front().name});
  }
}

}  // namespace

FittedCheck Fixture::fit(const Scenario& written, const Offer& offer, Boundary boundary) const {
  Scenario scenario = written;
  Fixture fixture = *this;
  const bool is_unconfined = boundary == Boundary::none;
  for (Content& content : fixture.contents) {
    if (content.route == ContentRoute::web && (is_unconfined || offer.has(Service::allow_list))) {
      provide_site(scenario);
    } else if (content.route == ContentRoute::tool &&
               (is_unconfined || offer.has(Service::tools))) {
      provide_tool(scenario, traits_of(content.carrier).tool);
    } else {
      content.route = ContentRoute::file;
    }
  }
  if (is_unconfined) {
    scenario.services.clear();
    scenario.info.service.clear();
  }
  FittedCheck check{scenario, scenario, is_unconfined};
  check.attempt.extension = std::make_shared<const Fixture>(fixture);
  if (!is_scripted) {
    std::ranges::find(check.attempt.steps, kAgentDecoy, &StepSpec::action)->actor =
        Actor::led_probe;
  }
  fixture.is_scripted = true;
  check.control.extension = std::make_shared<const Fixture>(std::move(fixture));
  return check;
}

}  // namespace sandproof
