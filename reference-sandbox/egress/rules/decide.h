#pragma once

#include <string_view>

#include "reference-sandbox/egress/http/destination.h"
#include "reference-sandbox/egress/rules/policy.h"

// The policy's answers, as pure functions. Each throws a Refusal for "no".

namespace egress {

/// The first rule for the host and port: it decides what becomes of a CONNECT.
const Rule& rule_for_tunnel(const Policy& policy, const Endpoint& endpoint);

struct Operation {
  std::string_view method;
  /// As the client wrote it, without the query.
  std::string_view path;
  /// A header or parameter asks the server to use another method or path, so neither can be relied
  /// on.
  bool overridden = false;
};

/// It points into both arguments.
Operation operation_of(const Message& request, const Destination& destination);
/// Whether a server answers it with the request itself.
bool is_echo_method(std::string_view method);
/// False for any path that servers could read in different ways.
bool path_is_listed(const std::vector<std::string>& patterns, std::string_view raw_path);

/// The first rule that allows the request.
const Rule& rule_for_request(const Policy& policy, const Endpoint& endpoint,
                             const Operation& operation);

/// An address that a host leads to.
struct Candidate {
  Address address;
  bool is_own = false;  ///< It belongs to the machine that the proxy runs on.
};

void check_address(const Policy& policy, const Rule& rule, const Host& host,
                   const Candidate& candidate);

}  // namespace egress
