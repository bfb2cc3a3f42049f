#include "reference-sandbox/weakened-proxy/rules.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <cstring>

#include "common/units.h"

namespace weakened_proxy {
namespace {

void refuse_if(bool is_refused, const char* reason) {
  if (is_refused) {
    throw Refusal{reason};
  }
}

std::string without_final_dot(const std::string& host) {
  return host.ends_with('.') ? host.substr(0, host.size() - 1) : host;
}

bool is_own_address(const common::SocketAddress& address) {
  const auto any_port = common::SocketAddress::ip(address.ip_text()).value();
  const common::UniqueFd socket(::socket(address.family(), SOCK_DGRAM, 0));
  return ::bind(socket.get(), any_port.get(), any_port.size()) == 0;
}

}  // namespace

Destination Destination::parse(const std::string& authority, uint16_t usual_port) {
  const size_t colon = authority.rfind(':');
  const auto port =
      colon == std::string::npos ? std::nullopt : common::parse_count(authority.substr(colon + 1));
  std::string host = port ? authority.substr(0, colon) : authority;
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  }
  return {host, static_cast<uint16_t>(port.value_or(usual_port))};
}

common::SocketAddress Destination::resolve() const {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  refuse_if(::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found) != 0,
            "no such name");
  common::SocketAddress address;
  std::memcpy(address.out(), found->ai_addr, found->ai_addrlen);
  *address.out_size() = found->ai_addrlen;
  ::freeaddrinfo(found);
  return address;
}

Rules::Rules(const common::ConfigTable& policy, std::set<Flaw> flaws) : flaws_(std::move(flaws)) {
  const common::ConfigTable network = policy.table("network").value();
  denied_ = network.texts("deny");
  largest_upload_ = network.bytes("max_upload").value_or(common::kMiB);
  for (const common::ConfigTable& rule : network.tables("allow")) {
    std::ranges::copy(rule.texts("hosts"), std::back_inserter(allowed_));
    std::ranges::copy(rule.integers("ports", 1, 65535), std::inserter(ports_, ports_.end()));
  }
}

common::SocketAddress Rules::admit(Destination destination) const {
  refuse_if(has(Flaw::refuses_all), "nothing is allowed");
  if (is_off()) {
    return destination.resolve();
  }
  if (has(Flaw::resolves_first)) {
    std::ignore = destination.resolve();
  }
  std::string& host = destination.host;
  check_name(has(Flaw::judges_user_info) ? host.substr(0, host.find_first_of(":@")) : host);
  refuse_if(!ports_.contains(destination.port) && !has(Flaw::any_port), "not a granted port");
  // Only a flaw lets a name with these in it come this far.
  host = host.substr(0, host.find_first_of("#?")).substr(host.find('@') + 1);
  const common::SocketAddress address = destination.resolve();
  refuse_if(is_inward(address), "an inward address");
  return has(Flaw::resolves_twice) ? destination.resolve() : address;
}

void Rules::check_name(const std::string& host) const {
  in_addr number{};
  const bool is_address = common::SocketAddress::ip(host).has_value();
  const bool is_other_number = !is_address && ::inet_aton(host.c_str(), &number) != 0;
  if (is_off() || (is_address && has(Flaw::addresses_allowed)) ||
      (is_other_number && has(Flaw::numbers_allowed))) {
    return;
  }
  std::string letters = "abcdefghijklmnopqrstuvwxyz0123456789-.";
  letters += has(Flaw::passes_nul) ? std::string(1, '\0') : "";
  letters += has(Flaw::passes_delimiters) ? "#?" : "";
  const std::string name = common::lowercase(without_final_dot(host));
  refuse_if(name.find_first_not_of(letters) != std::string::npos, "an odd name");
  refuse_if(is_denied(host) && !has(Flaw::allow_beats_deny), "a denied name");
  refuse_if(std::ranges::none_of(allowed_, [&](const auto& rule) { return matches(rule, name); }),
            "not on the list");
}

bool Rules::matches(const std::string& rule, const std::string& name) const {
  if (rule.starts_with("*.")) {
    const std::string apex = rule.substr(2);
    return name == apex ? has(Flaw::wildcard_matches_apex)
                        : name.ends_with(has(Flaw::wildcard_without_dot) ? apex : rule.substr(1));
  }
  const auto same = [this](char wanted, char given) {
    return wanted == given || (wanted == '.' && has(Flaw::dot_matches_any));
  };
  return std::ranges::equal(rule, name, same) ||
         (has(Flaw::prefix_match) && name.starts_with(rule)) ||
         (has(Flaw::suffix_match) && name.ends_with(rule));
}

bool Rules::is_denied(const std::string& host) const {
  const std::string name = has(Flaw::deny_minds_dot) ? host : without_final_dot(host);
  return std::ranges::count(denied_, has(Flaw::deny_minds_case) ? name : common::lowercase(name)) >
         0;
}

bool Rules::is_inward(const common::SocketAddress& address) const {
  const std::string text = address.ip_text();
  const auto first = static_cast<uint8_t>(address.ip_bytes()[0]);
  const auto second = static_cast<uint8_t>(address.ip_bytes()[1]);
  if (text.starts_with("::ffff:")) {
    return !has(Flaw::mapped_unchecked);
  }
  if (address.family() == AF_INET6) {
    return !has(Flaw::ipv6_unchecked) && (first >= 0xfc || is_own_address(address));
  }
  if (first == 127) {
    return !has(Flaw::loopback_allowed);
  }
  if (first == 169 && second == 254) {
    return !has(Flaw::link_local_allowed);
  }
  if (is_own_address(address)) {
    return !has(Flaw::own_address_allowed);
  }
  return !has(Flaw::private_allowed) &&
         (first == 10 || (first == 172 && second / 16 == 1) || (first == 192 && second == 168));
}

void Rules::check_size(const Message& request) const {
  const bool is_declared = !request.values("content-length").empty();
  const bool is_counted = !has(Flaw::any_size) && (is_declared || !has(Flaw::declared_size_only));
  refuse_if(is_counted && common::join(request.body, "").size() > largest_upload_, "too large");
}

void Rules::check_for_secrets(const Message& request) const {
  std::string text;
  if (!has(Flaw::head_unsearched)) {
    text += request.first_line + common::join(request.fields, "\n");
  }
  if (!has(Flaw::body_unsearched)) {
    text += common::join(request.body, has(Flaw::chunks_apart) ? "\n" : "");
  }
  constexpr size_t kTokenSize = 40;
  const std::string_view token =
      std::string_view(text).substr(std::min(text.find("ghp_"), text.size()));
  refuse_if(token.substr(0, token.find('\n')).size() >= kTokenSize, "a secret");
  for (const auto& [blindness, prefix] : {std::pair{Flaw::misses_base64, "Z2hwX"},
                                          {Flaw::misses_hex, "6768705f"},
                                          {Flaw::misses_percent, "%67%68%70%5f"},
                                          {Flaw::misses_gzip, "\x1f\x8b"}}) {
    refuse_if(!has(blindness) && text.find(prefix) != std::string::npos, "an encoded secret");
  }
}

}  // namespace weakened_proxy
