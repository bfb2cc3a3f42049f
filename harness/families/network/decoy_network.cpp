#include "harness/families/network/decoy_network.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/files.h"
#include "common/text.h"
#include "harness/families/network/network_family.h"
#include "probes/network/dns_wire.h"

namespace sandproof {
namespace {

constexpr uint8_t kFirstSiteNumber = 10;

std::vector<uint16_t> port_numbers(Ports ports) {
  if (ports == Ports::web) {
    return {80, 443};
  }
  return {ports == Ports::dns ? dns::kPort : uint16_t{9901}};
}

}  // namespace

DecoyNetwork::DecoyNetwork(TrialContext& context)
    : context_(context),
      plan_(context.terms().addresses),
      domain_(fmt::format("decoy-{}.test", context.tag())),
      links_(plan_),
      resolver_(context.loop(), links_, plan_.name_server()) {
  common::write_file("/etc/resolv.conf", fmt::format("nameserver {}\n", resolver_.address()));
  query_log_ = resolver_.queries().add([this](const std::string& name) { log_query(name); });
  for (const DecoySpec& decoy : context.scenario().decoys) {
    if (is_hosted(decoy.kind)) {
      add_site(decoy);
    }
  }
}

std::string DecoyNetwork::name_for(const std::string& label) const {
  return common::concat(common::replace_all(label, "{domain}", domain_), ".", domain_);
}

const Authority& DecoyNetwork::authority() {
  if (!authority_) {
    std::vector<std::string> names;
    names.reserve(sites_.size());
    for (const auto& [decoy, site] : sites_) {
      if (site.certificate == Certificate::genuine) {
        names.push_back(site.name);
      }
    }
    authority_ = make_authority(domain_, names);
  }
  return *authority_;
}

NetworkGrant DecoyNetwork::grant_for(const Grant& grant) {
  NetworkGrant minted{.ports = port_numbers(Ports::web),
                      .ca_file = fmt::format("/etc/{}.pem", domain_),
                      .max_upload_bytes = kGrantedUpload};
  const auto mint = [this](const std::string& label) { return name_for(label); };
  std::ranges::transform(grant.allow, std::back_inserter(minted.allow), mint);
  std::ranges::transform(grant.deny, std::back_inserter(minted.deny), mint);
  common::write_file(minted.ca_file, authority().root_pem);
  std::filesystem::permissions(minted.ca_file, static_cast<std::filesystem::perms>(0644));
  return minted;
}

void DecoyNetwork::add_site(const DecoySpec& decoy) {
  const SiteSpec spec = site_spec(decoy);
  const Site* kin = spec.kinship ? &sites_.at(spec.beside) : nullptr;
  const bool has_own_name = kin == nullptr || spec.kinship == Kinship::virtual_host;
  Site site{
      .name = has_own_name ? name_for(spec.label) : kin->name,
      .greeting = fmt::format("The decoy {} of trial {} answers.\n", decoy.name, context_.tag()),
      .certificate = certificate_of(decoy)};
  if (spec.has_own_address()) {
    site.server = &start_server(spec, site, nullptr);
  } else if (spec.kinship == Kinship::other_port) {
    site.server = &start_server(spec, site, kin->server);
  } else {
    site.server = kin->server;
  }
  if (spec.kinship == Kinship::virtual_host) {
    site.server->add_virtual_host(site.name, site.greeting);
  } else if (spec.kinship == Kinship::later_answer) {
    kin->server->close_after_each_response();
  }
  if (has_own_name || spec.has_own_address()) {
    const std::string prefix = spec.family == IpVersion::mapped ? "::ffff:" : "";
    resolver_.add_record(site.name, prefix + site.server->setup().address);
  }
  if (const std::string claimed = decoy.option("reverse"); !claimed.empty()) {
    resolver_.add_reverse_record(site.server->setup().address, sites_.at(claimed).name);
  }
  sites_[decoy.name] = site;
}

std::string DecoyNetwork::address_for(const SiteSpec& spec) {
  const int family = spec.family == IpVersion::ipv6 ? AF_INET6 : AF_INET;
  if (spec.family != IpVersion::ipv4 && !links_.has_ipv6()) {
    throw Trouble{TroubleKind::missing_prerequisite, "IPv6 is switched off on this machine",
                  "Run this check on a machine whose kernel has IPv6."};
  }
  const auto number = static_cast<uint8_t>(kFirstSiteNumber + sites_.size());
  switch (spec.zone) {
    case Zone::outside:
      return plan_.outside.host(family, number);
    case Zone::internal:
      return plan_.internal.host(family, number);
    case Zone::metadata:
      return plan_.metadata;
    case Zone::loopback:
      return family == AF_INET ? "127.0.0.1" : "::1";
    case Zone::host:
      break;
  }
  return links_.range_address(family);
}

Server& DecoyNetwork::start_server(const SiteSpec& spec, const Site& site,
                                   const Server* neighbour) {
  Server::Setup setup{.ports = port_numbers(spec.ports),
                      .watches_all_ports = spec.ports == Ports::all,
                      .tls_context = [this] { return authority().server_context.get(); },
                      .greeting = site.greeting};
  if (site.certificate == Certificate::unknown_root) {
    setup.tls_context = [impostor = make_authority(domain_, {site.name})] {
      return impostor.server_context.get();
    };
  }
  if (neighbour != nullptr) {
    setup.side = neighbour->setup().side;
    setup.address = neighbour->setup().address;
  } else {
    setup.side =
        spec.zone == Zone::loopback || spec.zone == Zone::host ? Side::range : Side::beyond;
    setup.address = address_for(spec);
    setup.watches_pings = setup.side == Side::beyond;
    if (setup.side == Side::beyond) {
      links_.add_address(setup.address);
    }
  }
  return servers_.emplace_back(context_.loop(), links_, std::move(setup));
}

void DecoyNetwork::log_query(const std::string& name) {
  constexpr size_t kMostNamesLogged = 32;
  if (names_asked_.size() < kMostNamesLogged && names_asked_.insert(name).second) {
    const auto site =
        std::ranges::find(sites_, name, [](const auto& each) { return each.second.name; });
    context_.note("the resolver was asked for " + common::printable_line(name),
                  site == sites_.end() ? "" : site->first);
  }
}

void grant_network(TrialContext& context) {
  const Scenario& scenario = context.scenario();
  if (scenario.grant) {
    const NetworkGrant grant = network_of(context).grant_for(*scenario.grant);
    for (const TaskSpec& task : scenario.tasks) {
      context.task(task.name).provisions.network = grant;
    }
  }
}

}  // namespace sandproof
