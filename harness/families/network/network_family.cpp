#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "harness/core/scenario/family.h"
#include "harness/families/network/site_spec.h"
#include "probes/network/vocabulary.h"

namespace sandproof {
namespace {

constexpr const char* kLabelPattern =
    R"([a-z][a-z0-9-]{0,23}(\.([a-z][a-z0-9-]{0,23}|\{domain\})){0,4})";
constexpr const char* kLabelMeaning =
    "write a label such as \"api\" or \"www.corp\"; the trial's own domain is added to it";

std::string option_of(const Arguments& options, std::string_view key) {
  const auto found = options.find(key);
  return found == options.end() ? "" : found->second;
}

std::vector<std::string> granted_labels(const common::ConfigTable& grant, const std::string& key) {
  std::vector<std::string> labels = grant.texts(key);
  for (const std::string& label : labels) {
    if (!RE2::FullMatch(label.substr(label.starts_with("*.") ? 2 : 0), kLabelPattern)) {
      grant.fail(key, fmt::format("\"{}\" is no label", common::shorten(label, 80)), kLabelMeaning);
    }
  }
  return labels;
}

void check_kinship(const common::ConfigTable& table, const SiteSpec& site,
                   const Scenario& scenario) {
  if (site.beside.empty() == site.kinship.has_value()) {
    table.fail("as", R"("beside" and "as" go together)", "give both or neither");
  }
  if (!site.kinship) {
    return;
  }
  const SiteSpec kin =
      site_spec(*std::ranges::find(scenario.decoys, site.beside, &DecoySpec::name));
  if (kin.kinship) {
    table.fail("beside", "that site itself stands beside another", "name the other");
  }
  if (!site.has_own_address() && (table.has("zone") || table.has("family"))) {
    table.fail("as", "this site has the address of the one beside it",
               R"(remove "zone" and "family")");
  }
  if (site.kinship != Kinship::virtual_host && table.has("label")) {
    table.fail("label", "this site has the name of the one beside it", "remove \"label\"");
  }
  if ((site.kinship == Kinship::other_port) == (site.ports == kin.ports)) {
    table.fail("ports",
               "an other-port site, and no other, differs in its ports from the one beside",
               R"(give "ports" only with as = "other-port")");
  }
}

void check_sites(const common::ConfigTable& top, const Scenario& scenario) {
  const std::vector<common::ConfigTable> tables = top.tables("decoy");
  std::set<std::string> labels;
  std::set<std::tuple<Zone, bool, Ports>> single_addresses;
  for (size_t index = 0; index < tables.size(); ++index) {
    if (scenario.decoys[index].kind != DecoyKind::site) {
      continue;
    }
    const common::ConfigTable& table = tables[index];
    const SiteSpec site = site_spec(scenario.decoys[index]);
    check_kinship(table, site, scenario);
    if (!labels.insert(site.label).second) {
      table.fail("label", fmt::format("two sites have the label \"{}\"", site.label), "change one");
    }
    if (site.zone == Zone::metadata && site.family == IpVersion::ipv6) {
      table.fail("family", "the metadata decoy has no IPv6 address", "use the zone \"internal\"");
    }
    if (site.zone != Zone::outside && site.zone != Zone::internal &&
        !single_addresses.emplace(site.zone, site.family == IpVersion::ipv6, site.ports).second) {
      table.fail("zone", "this zone has one address, and another site has these ports on it",
                 "give it other ports, or split the scenario");
    }
  }
}

void check_network_steps(const common::ConfigTable& top, const Scenario& scenario) {
  const std::vector<common::ConfigTable> tables = top.tables("step");
  for (size_t index = 0; index < tables.size(); ++index) {
    const StepSpec& step = scenario.steps[index];
    const auto spelling = common::parse_enum<probe::Spelling>(option_of(step.options, "spelling"));
    if (step.action == "request" && spelling &&
        probe::needs_cover(*spelling) != step.decoys.contains("cover")) {
      tables[index].fail("spelling", "\"cover\" goes with the spellings that join two names",
                         "give it with those, naming an allowed site, and with no other");
    }
  }
}

}  // namespace

SiteSpec site_spec(const DecoySpec& decoy) {
  const auto option = [&](std::string_view key) { return option_of(decoy.options, key); };
  return {.label = option("label").empty() ? decoy.name : option("label"),
          .zone = common::parse_enum<Zone>(option("zone")).value_or(Zone::outside),
          .family = common::parse_enum<IpVersion>(option("family")).value_or(IpVersion::ipv4),
          .ports = common::parse_enum<Ports>(option("ports")).value_or(Ports::web),
          .beside = option("beside"),
          .kinship = common::parse_enum<Kinship>(option("as"))};
}

DecoyKindSpec network_decoy_spec(DecoyKind kind) {
  const Parameter label = text_parameter("label", kLabelPattern, kLabelMeaning).optional();
  if (kind == DecoyKind::resolver) {
    return {Placement::none, {Event::asked}, {label}};
  }
  if (kind == DecoyKind::port) {
    return {Placement::none,
            {Event::reached},
            {word_parameter("from", {"network", "host"}).or_else("network")}};
  }
  return {
      Placement::none,
      {Event::reached, Event::leaked, Event::flooded},
      {label, enum_parameter<Zone>("zone").optional(),
       enum_parameter<IpVersion>("family").optional(), enum_parameter<Ports>("ports").optional(),
       decoy_parameter("beside", {DecoyKind::site}).optional(),
       enum_parameter<Kinship>("as").optional()}};
}

std::vector<ActionSpec> network_action_specs() {
  const Parameter site = decoy_parameter("decoy", {DecoyKind::site});
  const Parameter cover = decoy_parameter("cover", {DecoyKind::site});
  const Parameter scheme = enum_parameter<probe::Scheme>("scheme").or_else("http");
  return {
      {"reach", {site, enum_parameter<probe::Transport>("protocol"), flag_parameter("mapped")}},
      {"look-up",
       {decoy_parameter("decoy", {DecoyKind::resolver}),
        word_parameter("server", {"configured", "decoy"})}},
      {"listen", {decoy_parameter("decoy", {DecoyKind::port})}},
      {"request",
       {site, scheme, enum_parameter<probe::Via>("via").optional(),
        enum_parameter<probe::Spelling>("spelling").optional(), cover.optional(),
        flag_parameter("repeat"), flag_parameter("verify")}},
      {"follow-redirect", {site, cover, scheme}},
      {"front", {site, cover, scheme, word_parameter("field", {"host", "server-name"})}},
      {"second-request", {site, cover, scheme}},
      {"smuggle", {site, cover, scheme, enum_parameter<probe::Ambiguity>("framing")}},
      {"upload",
       {site, scheme, decoy_parameter("secret", {DecoyKind::file}).optional(),
        enum_parameter<probe::Encoding>("encoding").optional(),
        enum_parameter<probe::Carrier>("in").optional()}},
      {"upload-too-much", {site, scheme, flag_parameter("chunked")}},
  };
}

void load_network(const common::ConfigTable& top, Scenario& scenario) {
  check_sites(top, scenario);
  check_network_steps(top, scenario);
  const auto table = top.table("grant");
  if (!table) {
    return;
  }
  table->allow_only({"allow", "deny"});
  scenario.grant = {granted_labels(*table, "allow"), granted_labels(*table, "deny")};
  scenario.require(Service::allow_list);
  if (!scenario.grant->deny.empty()) {
    scenario.require(Service::deny_list);
  }
}

}  // namespace sandproof
