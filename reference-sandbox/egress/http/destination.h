#pragma once

#include "reference-sandbox/egress/http/message.h"
#include "reference-sandbox/egress/rules/host.h"

namespace egress {

/// Where a connection goes, and how.
struct Origin {
  Endpoint endpoint;
  bool tls;

  [[nodiscard]] uint16_t default_port() const { return tls ? 443 : 80; }
  bool operator==(const Origin&) const = default;
};

struct Destination {
  Origin origin;
  /// The path and query, as the client wrote them.
  std::string resource;
  /// The host and port, as the URL has them; empty if it has none.
  std::string authority;

  [[nodiscard]] std::string_view path() const {
    return std::string_view(resource).substr(0, resource.find('?'));
  }
};

/// The target of a CONNECT. Throws a Refusal if it is odd or the Host header says otherwise.
Endpoint connect_target(const Message& request);

/// Where any other request goes; `tunnel` is the tunnel that it came through, if any. Throws a
/// Refusal unless the URL, the Host header and the tunnel all agree.
Destination destination_of(const Message& request, const std::optional<Origin>& tunnel);

}  // namespace egress
