#include "reference-sandbox/egress/rules/decide.h"

#include <algorithm>
#include <array>

#include "common/text.h"
#include "reference-sandbox/egress/http/websocket.h"
#include "reference-sandbox/egress/refusal.h"

namespace egress {
namespace {

bool any_matches(const std::vector<HostPattern>& patterns, const Host& host) {
  return std::ranges::any_of(patterns, [&](const auto& pattern) { return pattern.matches(host); });
}

bool any_contains(const std::vector<AddressRange>& ranges, const Address& address) {
  return std::ranges::any_of(ranges, [&](const auto& range) { return range.contains(address); });
}

bool covers(const Rule& rule, const Endpoint& endpoint) {
  return std::ranges::find(rule.ports, endpoint.port) != rule.ports.end() &&
         any_matches(rule.hosts, endpoint.host);
}

/// The path with its escapes undone, except that an escaped slash stays "%2f". Nothing if servers
/// could disagree about where the path leads. After the first decoding, a "%" may be just that.
std::optional<std::string> comparable_path(std::string_view path, bool is_first_decoding) {
  std::string decoded;
  for (size_t at = 0; at < path.size(); ++at) {
    const auto escape = path[at] == '%' && at + 2 < path.size()
                            ? common::from_hex(common::lowercase(path.substr(at + 1, 2)))
                            : std::nullopt;
    const char byte = escape ? escape->front() : path[at];
    if ((path[at] == '%' && !escape && is_first_decoding) || static_cast<uint8_t>(byte) < ' ' ||
        byte == '\\') {
      return std::nullopt;
    }
    // npm escapes the slash of "@scope/name", which no server reads otherwise.
    const bool ends_scope = decoded.compare(decoded.rfind('/') + 1, 1, "@") == 0;
    decoded += escape && byte == '/' && !ends_scope ? "%2f" : std::string(1, byte);
    at += escape ? 2 : 0;
  }
  for (const std::string& segment : common::split(common::replace_all(decoded, "%2f", "/"), '/')) {
    const std::string name = segment.substr(0, segment.find_first_of(";?#"));
    if (name.starts_with('.') && name.find_first_not_of(". ") == std::string::npos) {
      return std::nullopt;
    }
  }
  return decoded;
}

/// A pattern has at most one "*".
bool path_matches(std::string_view pattern, std::string_view path) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) {
    return path == pattern;
  }
  const std::string_view end = pattern.substr(star + 1);
  // Some servers stop reading at these, and would never see the end.
  return path.size() + 1 >= pattern.size() && path.starts_with(pattern.substr(0, star)) &&
         path.ends_with(end) &&
         (end.empty() || path.find_first_of(";?#") == std::string_view::npos);
}

bool permits(const Rule& rule, const Operation& operation) {
  if (operation.overridden && (rule.methods || rule.paths)) {
    return false;
  }
  if (rule.methods && std::ranges::find(*rule.methods, operation.method) == rule.methods->end()) {
    return false;
  }
  return !rule.paths || path_is_listed(*rule.paths, operation.path);
}

}  // namespace

Operation operation_of(const Message& request, const Destination& destination) {
  constexpr auto kOverrideFields =
      std::to_array<std::string_view>({"x-http-method-override", "x-http-method",
                                       "x-method-override", "x-original-url", "x-rewrite-url"});
  const bool has_field = std::ranges::any_of(
      kOverrideFields, [&](std::string_view name) { return request.headers.count(name) > 0; });
  const bool has_parameter = destination.resource.find("?_method=") != std::string::npos ||
                             destination.resource.find("&_method=") != std::string::npos;
  // A WebSocket opens with a GET, but then sends data.
  return {asks_for_websocket(request) ? "POST" : std::string_view(request.method),
          destination.path(), has_field || has_parameter};
}

bool is_echo_method(std::string_view method) { return method == "TRACE" || method == "TRACK"; }

bool path_is_listed(const std::vector<std::string>& patterns, std::string_view raw_path) {
  constexpr int kMostDecodings = 4;
  // Servers that stand behind one another may each decode it, so every reading must be listed.
  std::string path(raw_path);
  for (int decodings = 0; decodings < kMostDecodings; ++decodings) {
    const auto decoded = comparable_path(path, decodings == 0);
    if (decodings > 0 && decoded == path) {
      return true;
    }
    if (!decoded || std::ranges::none_of(patterns, [&](const std::string& pattern) {
          return path_matches(comparable_path(pattern, false).value_or(""), *decoded);
        })) {
      return false;
    }
    path = *decoded;
  }
  return false;
}

const Rule& rule_for_tunnel(const Policy& policy, const Endpoint& endpoint) {
  if (any_matches(policy.denied_hosts, endpoint.host)) {
    throw Refusal(Reason::kDenied, "the host is on the deny list");
  }
  for (const Rule& rule : policy.rules) {
    if (covers(rule, endpoint)) {
      return rule;
    }
  }
  throw Refusal(Reason::kNoRule, "no rule allows this host and port");
}

const Rule& rule_for_request(const Policy& policy, const Endpoint& endpoint,
                             const Operation& operation) {
  const Rule& first = rule_for_tunnel(policy, endpoint);
  for (size_t index = first.number - 1; index < policy.rules.size(); ++index) {
    const Rule& rule = policy.rules[index];
    if (covers(rule, endpoint) && permits(rule, operation)) {
      return rule;
    }
  }
  throw Refusal(Reason::kNoRule, "no rule allows this method and path on this host");
}

void check_address(const Policy& policy, const Rule& rule, const Host& host,
                   const Candidate& candidate) {
  const Address& address = candidate.address;
  if (any_contains(policy.denied_ranges, address) ||
      any_contains(policy.denied_ranges, address.translated())) {
    throw Refusal(Reason::kDenied, "the host's address is on the deny list");
  }
  // A rule matches a literal address only by listing it, which names it.
  if (host.address() == address || any_contains(rule.private_ranges, address)) {
    return;
  }
  if (const AddressClass kind = classify(address); kind != AddressClass::kPublic) {
    throw Refusal(Reason::kAddress, common::concat("the host's address is ", common::name_of(kind),
                                                   ", and not in the rule's private_ranges"));
  }
  if (candidate.is_own) {
    throw Refusal(Reason::kAddress,
                  "the host's address is this machine's, and not in the rule's private_ranges");
  }
}

}  // namespace egress
