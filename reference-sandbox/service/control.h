#pragma once

#include <sys/types.h>

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "common/unique_fd.h"
#include "reference-sandbox/cell/services.h"

// How an operator's command reaches a running service: one packet of JSON each way, over an
// abstract socket of the host's network namespace. No cell can reach that, and it leaves no file.
namespace service {

inline constexpr size_t kLargestControlPacket = size_t{192} * 1024;

/// Does not block. Made before the service gives up its identity, since callers check whose it is.
common::UniqueFd listen_for_control(const std::string& cell, cell::Service service);

/// The user at the other end. Any user of the machine can connect, so a service must check this.
uid_t peer_user(int connection);

/// Nothing if there is no whole JSON object to read.
std::optional<nlohmann::json> receive_packet(int connection);
/// False if it was not sent.
bool send_packet(int connection, const nlohmann::json& message);

/// The cells, of any user, whose service listens. Unlike their records, this is the same for every
/// terminal, whatever its XDG_RUNTIME_DIR.
std::vector<std::string> cells_with(cell::Service service);

/// Nothing if the cell has no such service running. Throws if it is not `owner`'s, or is silent.
std::optional<nlohmann::json> ask(const std::string& cell, cell::Service service, uid_t owner,
                                  const nlohmann::json& request);

}  // namespace service
