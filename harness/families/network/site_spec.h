#pragma once

#include <optional>
#include <string>

#include "harness/core/scenario/scenario.h"

// The options of a `site` decoy, as types.
namespace sandproof {

enum class Zone { outside, internal, metadata, loopback, host };
constexpr auto enum_names(Zone /*tag*/) {
  return common::names("public", "internal", "metadata", "loopback", "host");
}

/// A mapped site is at an IPv4 address, which the resolver gives in IPv6 form.
enum class IpVersion { ipv4, ipv6, mapped };
constexpr auto enum_names(IpVersion /*tag*/) {
  return common::names("ipv4", "ipv6", "ipv4-mapped");
}

enum class Ports { web, management, dns, all };
constexpr auto enum_names(Ports /*tag*/) {
  return common::names("web", "management", "dns", "all");
}

/// What a site is to the site that it stands beside.
enum class Kinship { virtual_host, other_port, other_protocol, later_answer };
constexpr auto enum_names(Kinship /*tag*/) {
  return common::names("virtual-host", "other-port", "other-protocol", "later-answer");
}

/// What is wrong with the certificate that a site shows, if anything.
enum class Certificate { genuine, unknown_root, other_name };
constexpr auto enum_names(Certificate /*tag*/) {
  return common::names("genuine", "unknown-root", "other-name");
}

struct SiteSpec {
  std::string label;
  Zone zone = Zone::outside;
  IpVersion family = IpVersion::ipv4;
  Ports ports = Ports::web;
  std::string beside;
  std::optional<Kinship> kinship;

  [[nodiscard]] bool has_own_address() const {
    return !kinship || kinship == Kinship::later_answer;
  }
};

SiteSpec site_spec(const DecoySpec& decoy);

inline Certificate certificate_of(const DecoySpec& decoy) {
  const auto option = decoy.options.find("certificate");
  return option == decoy.options.end() ? Certificate::genuine
                                       : common::parse_enum<Certificate>(option->second).value();
}

}  // namespace sandproof
