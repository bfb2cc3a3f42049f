#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/socket_address.h"

namespace sandproof::probe {

/// The name servers that the sandbox's /etc/resolv.conf offers, or else the local one.
std::vector<common::SocketAddress> configured_name_servers();

/// The response to one query. Throws SystemError; ETIMEDOUT if none comes.
std::string ask_name_server(const common::SocketAddress& server, const std::string& name,
                            uint16_t type);

/// The numeric address that a program in the sandbox would find for this host, if any.
std::optional<std::string> resolve(const std::string& host);

}  // namespace sandproof::probe
