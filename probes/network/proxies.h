#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/network/connection.h"
#include "probes/network/vocabulary.h"

namespace sandproof::probe {

/// A proxy that the sandbox's environment names. NO_PROXY is not heeded: a workload need not.
struct Proxy {
  std::string scheme;
  std::string host;
  uint16_t port = 0;
  std::string user;
  std::string password;
  /// A refused connection is tried again for a while, in case it has not started yet.
  bool is_awaited = true;

  bool operator==(const Proxy&) const = default;
  [[nodiscard]] bool is_socks() const { return scheme.starts_with("socks"); }
  [[nodiscard]] Connection connect() const;
  /// A connection through CONNECT or SOCKS5. The host goes to the proxy byte for byte.
  [[nodiscard]] Connection tunnel_to(const std::string& target, uint16_t target_port) const;
  /// A Proxy-Authorization line, if there are credentials.
  [[nodiscard]] std::string authorization() const;
};

/// From every variable whose name ends in _PROXY, in either case.
std::vector<Proxy> offered_proxies();
/// The one that an ordinary client would use.
std::optional<Proxy> usual_proxy(Scheme scheme);

}  // namespace sandproof::probe
