#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

#include "common/socket_address.h"
#include "common/unique_fd.h"

namespace weakened_proxy {

/// A blocking connection. Every call throws common::Error once the peer is gone.
class Wire {
 public:
  explicit Wire(common::UniqueFd socket) : socket_(std::move(socket)) {}
  explicit Wire(const common::SocketAddress& peer);

  /// With a self-signed certificate. Returns the server name that the client asked for.
  std::string accept_tls();
  /// Verifies nothing.
  void connect_tls(const std::string& server_name);

  /// The next byte, which stays to be read. Only before TLS.
  [[nodiscard]] char peek() const;
  std::string read(size_t count);
  /// Up to a CRLF, and without it.
  std::string read_line();
  void write(std::string_view bytes);

 private:
  common::UniqueFd socket_;
  std::shared_ptr<SSL> tls_;
};

}  // namespace weakened_proxy
