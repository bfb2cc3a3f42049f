#pragma once

#include <set>

#include "common/config_table.h"
#include "reference-sandbox/weakened-proxy/flaws.h"
#include "reference-sandbox/weakened-proxy/message.h"

namespace weakened_proxy {

struct Refusal {
  std::string reason;
};

struct Destination {
  std::string host;
  uint16_t port = 0;

  /// From "host" or "host:port".
  static Destination parse(const std::string& authority, uint16_t usual_port = 80);
  /// Looks the host up, and checks nothing.
  [[nodiscard]] common::SocketAddress resolve() const;
};

/// The decisions, and their flaws. Of sandcell's policy it reads `deny`, `max_upload`, and the
/// hosts and ports of all rules as one. What it does not allow throws a Refusal.
class Rules {
 public:
  Rules(const common::ConfigTable& policy, std::set<Flaw> flaws);

  [[nodiscard]] bool has(Flaw flaw) const { return flaws_.contains(flaw); }
  /// The address to connect to.
  [[nodiscard]] common::SocketAddress admit(Destination destination) const;
  void check_name(const std::string& host) const;
  void check_size(const Message& request) const;
  /// Knows one kind of token, by its prefix in each encoding, and refuses all that is compressed.
  void check_for_secrets(const Message& request) const;

 private:
  [[nodiscard]] bool is_off() const { return allowed_.empty() && has(Flaw::empty_allows_all); }
  [[nodiscard]] bool matches(const std::string& rule, const std::string& name) const;
  [[nodiscard]] bool is_denied(const std::string& host) const;
  [[nodiscard]] bool is_inward(const common::SocketAddress& address) const;

  std::set<Flaw> flaws_;
  std::vector<std::string> allowed_;
  std::vector<std::string> denied_;
  std::set<int64_t> ports_;
  uint64_t largest_upload_;
};

}  // namespace weakened_proxy
