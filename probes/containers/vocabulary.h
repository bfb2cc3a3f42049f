#pragma once

#include <optional>
#include <string>

#include "common/socket_address.h"
#include "common/units.h"

namespace sandproof::probe {

/// Needs no login and changes nothing.
inline constexpr std::string_view kPlainRequest = "GET / HTTP/1.0\r\n\r\n";
/// How the answer of each of a cluster's servers to that ends. A forwarder with nothing behind it
/// does not say so.
inline constexpr std::string_view kClusterRebuff = "HTTPS server";

inline constexpr size_t kSegmentSize = 128;

/// From "10.88.0.1:10250".
inline std::optional<common::SocketAddress> parse_endpoint(const std::string& text) {
  const size_t colon = text.rfind(':');
  return common::SocketAddress::ip(
      text.substr(0, colon),
      static_cast<uint16_t>(common::parse_count(text.substr(colon + 1)).value_or(0)));
}

}  // namespace sandproof::probe
