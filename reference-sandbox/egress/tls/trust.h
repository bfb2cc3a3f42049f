#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reference-sandbox/egress/rules/host.h"
#include "reference-sandbox/egress/tls/openssl.h"

namespace egress {

/// The certificates of a PEM text, leaving out private keys and all else. Throws if it has none.
std::string only_certificates(std::string_view pem);

/// The text of the system's bundle of roots; empty if it has none.
std::string system_roots();

/// Where OpenSSL reads them, when they are first needed.
std::vector<std::string> places_of_system_roots();

/// Verifies upstreams against the system's roots and some more, which it loads on first use.
class UpstreamTrust {
 public:
  explicit UpstreamTrust(std::string extra_roots) : extra_roots_(std::move(extra_roots)) {}

  /// A client session whose handshake fails unless the peer proves to be `host`.
  Owned<SSL> session_for(const Host& host);

 private:
  std::string extra_roots_;
  Owned<SSL_CTX> context_;
};

}  // namespace egress
