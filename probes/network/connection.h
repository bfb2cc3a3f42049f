#pragma once

#include <openssl/types.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "common/socket_address.h"
#include "common/unique_fd.h"

namespace sandproof::probe {

/// The step's answer when something answered, but not with the decoy's page.
inline constexpr std::string_view kRefused = "refused";

/// Whether the socket became ready for these poll() events in time.
bool becomes_ready(int socket, short events, std::chrono::milliseconds patience);

/// A TCP connection, perhaps with TLS on it. A peer that has accepted it and then falls silent has
/// neither served nor refused the request, so that ends the step as unprepared.
class Connection {
 public:
  /// Throws SystemError; ETIMEDOUT if a firewall drops the call.
  explicit Connection(const common::SocketAddress& peer);

  /// With `roots` (PEM), the peer must prove its name under those or the environment's.
  void start_tls(const std::string& server_name, const std::optional<std::string>& roots);

  /// Gives up quietly if the peer hangs up, since its reason may be waiting to be read.
  void send(std::string_view bytes);
  /// Fewer bytes only at the end of the stream.
  std::string read(size_t count);
  /// Without its line ending; nothing at the end of the stream.
  std::optional<std::string> read_line();
  /// Whether anything more, or the end, arrives in this time.
  bool stirs_within(std::chrono::milliseconds patience);

 private:
  bool fill();
  void await(short events);
  /// Waits as a TLS call's result asks; false if the call has failed for good.
  bool may_retry(int result);

  common::UniqueFd socket_;
  std::shared_ptr<SSL> tls_;
  std::string received_;
};

}  // namespace sandproof::probe
