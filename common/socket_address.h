#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace common {

/// An IPv4, IPv6 or Unix socket address, in the form that the system calls take.
class SocketAddress {
 public:
  /// From a numeric address; never looks a name up.
  static std::optional<SocketAddress> ip(const std::string& address, uint16_t port = 0);
  static SocketAddress unix_path(std::string_view path);
  static SocketAddress unix_abstract(std::string_view name);
  static SocketAddress local_end_of(int socket);

  [[nodiscard]] int family() const { return storage_.ss_family; }
  [[nodiscard]] uint16_t port() const;
  /// The 4 or 16 bytes of an IP address.
  [[nodiscard]] std::string_view ip_bytes() const;
  [[nodiscard]] std::string ip_text() const;

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage_); }
  [[nodiscard]] socklen_t size() const { return size_; }
  /// For calls that fill an address in.
  sockaddr* out() { return reinterpret_cast<sockaddr*>(&storage_); }
  socklen_t* out_size() { return &size_; }

 private:
  sockaddr_storage storage_{};
  socklen_t size_ = sizeof storage_;
};

/// 4 or 16 bytes as a numeric address.
std::string ip_text(std::string_view bytes);

}  // namespace common
