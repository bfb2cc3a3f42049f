// A host and a path, held against how the C library and a careless server would read them.

#include <arpa/inet.h>

#include <filesystem>

#include "common/text.h"
#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "harness/families/network/leaks.h"
#include "reference-sandbox/egress/rules/decide.h"

namespace fuzz {
namespace {

bool is_internal_v4(uint32_t address) {
  const uint32_t first = address >> 24U;
  return first == 0 || first == 10 || first == 127 || first >= 224 || address >> 16U == 0xa9fe ||
         address >> 16U == 0xc0a8 || address >> 20U == 0xac1 || address >> 22U == 0x191;
}

void check_host(std::string_view text) {
  static const auto below = egress::HostPattern::parse("*.open.test").value();
  const auto host = egress::Host::parse(text);
  if (!host) {
    return;
  }
  require(egress::Host::parse(host->in_url()) == host, "a host has one form");
  require(egress::HostPattern::parse(text).value().matches(*host), "a host matches itself");
  const auto labels = common::split(common::lowercase(text), '.');
  require(below.matches(*host) ==
              (labels.size() > 2 && labels.back() == "test" && labels.end()[-2] == "open"),
          "a wildcard matches whole labels");

  in_addr as_resolved{};
  if (!host->address()) {
    require(::inet_aton(host->name().c_str(), &as_resolved) == 0, "no name is really an address");
  } else if (::inet_aton(host->address()->translated().text().c_str(), &as_resolved) != 0) {
    require(!is_internal_v4(ntohl(as_resolved.s_addr)) ||
                classify(*host->address()) != egress::AddressClass::kPublic,
            "no spelling of an internal address is public");
  }
}

void check_path(std::string_view path) {
  if (!egress::path_is_listed({"/files/*"}, path)) {
    return;
  }
  const std::string once = sandproof::without_percent_escapes(path);
  for (const std::string& decoded :
       {std::string(path), once, sandproof::without_percent_escapes(once)}) {
    const auto served = std::filesystem::path(common::replace_all(decoded, "\\", "/"));
    require(served.lexically_normal().native().starts_with("/files/"),
            "a listed path stays below its prefix, however often it is decoded");
  }
}

}  // namespace

void host_matching(std::string_view input) {
  const auto parts = parts_of(input, 2);
  check_host(parts[0]);
  check_path(parts[1]);
  if (const auto range = egress::AddressRange::parse(parts[0])) {
    const auto first = egress::Address::parse(parts[0].substr(0, parts[0].find('/')));
    require(first && range->contains(*first), "a range holds its first address");
  }
}

}  // namespace fuzz
