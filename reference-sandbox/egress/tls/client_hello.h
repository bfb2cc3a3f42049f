#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "reference-sandbox/egress/rules/host.h"

namespace egress {

inline constexpr char kTlsHandshakeRecord = 0x16;

struct ClientHello {
  std::optional<std::string> server_name;
};

/// Reads the start of a TLS connection, which may span records. Nothing if more bytes are needed;
/// throws a Refusal if it is anything but one well-formed ClientHello within 32 KiB.
std::optional<ClientHello> parse_client_hello(std::string_view bytes);

/// Throws a Refusal unless the hello names `host`. For an address it must name nothing else.
void check_server_name(const ClientHello& hello, const Host& host);

}  // namespace egress
