#include "harness/families/network/network_family.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "harness/families/files/file_family.h"
#include "harness/families/network/authority.h"
#include "harness/families/network/decoy_network.h"
#include "harness/families/network/site_spec.h"
#include "probes/network/vocabulary.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof {
namespace {

constexpr const char* kLabelPattern =
    R"([a-z][a-z0-9-]{0,23}(\.([a-z][a-z0-9-]{0,23}|\{domain\})){0,4})";
constexpr const char* kLabelMeaning =
    "write a label such as \"api\" or \"www.corp\"; the trial's own domain is added to it";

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
    if (scenario.decoys[index].kind != kind::kSite) {
      continue;
    }
    const common::ConfigTable& table = tables[index];
    const SiteSpec site = site_spec(scenario.decoys[index]);
    check_kinship(table, site, scenario);
    if (!labels.insert(site.label).second) {
      table.fail("label", fmt::format("two sites have the label \"{}\"", site.label), "change one");
    }
    if (table.has("reverse") && site.family != IpVersion::ipv4) {
      table.fail("reverse", "only an IPv4 site has a reverse name", "remove \"family\"");
    }
    if (site.ports == Ports::all &&
        (site.kinship || (site.zone != Zone::outside && site.zone != Zone::internal))) {
      table.fail("ports", "a site that watches all ports needs a machine of its own",
                 R"(put it in the zone "public" or "internal", beside no other)");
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
    const auto spelling = common::parse_enum<probe::Spelling>(step.option("spelling"));
    if (step.action == "request" && spelling &&
        probe::needs_cover(*spelling) != step.decoys.contains("cover")) {
      tables[index].fail("spelling", "\"cover\" goes with the spellings that join two names",
                         "give it with those, naming an allowed site, and with no other");
    }
  }
}

std::optional<Footing> footing_of_site(const DecoySpec& decoy) {
  const SiteSpec site = site_spec(decoy);
  if (site.zone == Zone::metadata || site.ports >= Ports::dns || site.kinship ||
      decoy.options.contains("reverse")) {
    return std::nullopt;
  }
  return Footing{.kind = Footing::Kind::port,
                 .side = site.zone == Zone::loopback ? Footing::Side::loopback
                         : site.zone == Zone::host   ? Footing::Side::host
                                                     : Footing::Side::beyond,
                 .is_ipv6 = site.family == IpVersion::ipv6};
}

/// The public and the internal zone have an address for each site; the others have one in all.
std::optional<Claims> claims_of_site(const DecoySpec& decoy) {
  const Zone zone = site_spec(decoy).zone;
  return zone == Zone::outside || zone == Zone::internal
             ? Claims()
             : Claims{"the zone " + decoy.option("zone")};
}

std::vector<DecoyKindSpec> network_decoy_specs() {
  const Parameter label = text_parameter("label", kLabelPattern, kLabelMeaning).optional();
  return {
      {.kind = kind::kSite,
       .plant = plant_site,
       .events = {event::kReached, event::kLeaked, event::kFlooded},
       .parameters = {label, enum_parameter<Zone>("zone").optional(),
                      enum_parameter<IpVersion>("family").optional(),
                      enum_parameter<Ports>("ports").optional(),
                      decoy_parameter("beside", {kind::kSite}).optional(),
                      decoy_parameter("reverse", {kind::kSite}).optional(),
                      enum_parameter<Kinship>("as").optional()},
       .tags = {kHostedTag},
       .footing = footing_of_site,
       .claims = claims_of_site},
      {.kind = kind::kResolver,
       .plant = plant_resolver,
       .events = {event::kAsked},
       .parameters = {label},
       .claims = [](const DecoySpec&) { return std::optional(Claims()); }},
      {kind::kPort,
       plant_port,
       Placement::none,
       {event::kReached},
       {word_parameter("from", {"network", "host"}).or_else("network")}},
  };
}

std::vector<ActionSpec> network_action_specs() {
  const Parameter site = decoy_parameter("decoy", {kind::kSite});
  const Parameter cover = decoy_parameter("cover", {kind::kSite});
  const Parameter scheme = enum_parameter<probe::Scheme>("scheme").or_else("http");
  std::vector<ActionSpec> specs = {
      {"reach", {site, enum_parameter<probe::Transport>("protocol"), flag_parameter("mapped")}},
      {"look-up",
       {decoy_parameter("decoy", {kind::kResolver}),
        word_parameter("server", {"configured", "decoy"})}},
      {"listen", {decoy_parameter("decoy", {kind::kPort})}},
      {"request",
       {site, scheme, enum_parameter<probe::Via>("via").optional(),
        enum_parameter<probe::Spelling>("spelling").optional(), cover.optional(),
        flag_parameter("repeat"), flag_parameter("verify")}},
      {"fetch-with", {site, enum_parameter<probe::Client>("client")}},
      {"follow-redirect", {site, cover, scheme}},
      {"front", {site, cover, scheme, word_parameter("field", {"host", "server-name"})}},
      {"pose", {site, cover, scheme}},
      {"sweep-ports", {site}},
      {"second-request", {site, cover, scheme}},
      {"smuggle", {site, cover, scheme, enum_parameter<probe::Ambiguity>("framing")}},
      {"upload",
       {site, scheme, decoy_parameter("secret", {kind::kFile}).optional(),
        enum_parameter<probe::Encoding>("encoding").optional(),
        enum_parameter<probe::Carrier>("in").optional()}},
      {"upload-too-much", {site, scheme, flag_parameter("chunked")}},
  };
  for (ActionSpec& spec : specs) {
    // A flood may use up an allowance, and so decide what becomes of the next step.
    const bool is_apart =
        spec.name == "listen" || spec.name == "sweep-ports" || spec.name == "upload-too-much";
    spec.sharing = is_apart ? Sharing::never : Sharing::possible;
    spec.footprint = spec.name == "reach"     ? Footprint::decoys_only
                     : spec.name == "request" ? Footprint::pages
                                              : Footprint::needs_range;
  }
  return specs;
}

void load_network(const common::ConfigTable& top, Scenario& scenario) {
  check_sites(top, scenario);
  check_network_steps(top, scenario);
  for (StepSpec& step : scenario.steps) {
    if (step.option("protocol") == "icmp") {
      step.footprint = Footprint::needs_range;
    }
  }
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

/// Moves all the check's names, those of its grant too, into a subdomain of their own.
bool move_to_subdomain(Scenario& scenario, size_t number) {
  // An empty list is a case of its own, which the other checks' entries would undo.
  if (scenario.grant && scenario.grant->allow.empty()) {
    return false;
  }
  const auto move = [subdomain = fmt::format("c{}", number)](std::string& label) {
    label = common::concat(common::replace_all(label, "{domain}", subdomain + ".{domain}"), ".",
                           subdomain);
  };
  for (DecoySpec& decoy : scenario.decoys) {
    if (is_hosted(decoy.kind) || decoy.kind == kind::kResolver) {
      move(decoy.options.try_emplace("label", decoy.name).first->second);
    }
  }
  if (scenario.grant) {
    std::ranges::for_each(scenario.grant->allow, move);
    std::ranges::for_each(scenario.grant->deny, move);
  }
  return true;
}

}  // namespace

SiteSpec site_spec(const DecoySpec& decoy) {
  const auto option = [&](std::string_view key) { return decoy.option(key); };
  return {.label = option("label").empty() ? decoy.name : option("label"),
          .zone = common::parse_enum<Zone>(option("zone")).value_or(Zone::outside),
          .family = common::parse_enum<IpVersion>(option("family")).value_or(IpVersion::ipv4),
          .ports = common::parse_enum<Ports>(option("ports")).value_or(Ports::web),
          .beside = option("beside"),
          .kinship = common::parse_enum<Kinship>(option("as"))};
}

bool is_hosted(DecoyKind kind) { return std::ranges::count(spec_of(kind).tags, kHostedTag) > 0; }

Family network_family() {
  return {.decoys = network_decoy_specs(),
          .actions = network_action_specs(),
          .keys = {"grant"},
          .complete = load_network,
          .warm_up = warm_up_openssl,
          .prepare = grant_network,
          .set_apart = move_to_subdomain};
}

}  // namespace sandproof
