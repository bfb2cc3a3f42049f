#include "common/socket_address.h"

#include <arpa/inet.h>
#include <sys/un.h>

#include <array>

#include "common/error.h"
#include "common/text.h"

namespace common {

std::optional<SocketAddress> SocketAddress::ip(const std::string& address, uint16_t port) {
  SocketAddress made;
  auto& four = reinterpret_cast<sockaddr_in&>(made.storage_);
  auto& six = reinterpret_cast<sockaddr_in6&>(made.storage_);
  if (::inet_pton(AF_INET, address.c_str(), &four.sin_addr) == 1) {
    four.sin_family = AF_INET;
    four.sin_port = htons(port);
    made.size_ = sizeof four;
  } else if (::inet_pton(AF_INET6, address.c_str(), &six.sin6_addr) == 1) {
    six.sin6_family = AF_INET6;
    six.sin6_port = htons(port);
    made.size_ = sizeof six;
  } else {
    return std::nullopt;
  }
  return made;
}

SocketAddress SocketAddress::unix_path(std::string_view path) {
  SocketAddress made;
  auto& local = reinterpret_cast<sockaddr_un&>(made.storage_);
  if (path.size() >= sizeof local.sun_path) {
    throw SystemError(concat("name the socket ", path), ENAMETOOLONG);
  }
  local.sun_family = AF_UNIX;
  path.copy(local.sun_path, path.size());
  made.size_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size());
  return made;
}

SocketAddress SocketAddress::unix_abstract(std::string_view name) {
  return unix_path(concat(std::string(1, '\0'), name));
}

SocketAddress SocketAddress::local_end_of(int socket) {
  SocketAddress made;
  check(::getsockname(socket, made.out(), made.out_size()), "read a socket's address");
  return made;
}

uint16_t SocketAddress::port() const {
  // The port is at the same offset in both families.
  return ntohs(reinterpret_cast<const sockaddr_in&>(storage_).sin_port);
}

std::string_view SocketAddress::ip_bytes() const {
  const auto& four = reinterpret_cast<const sockaddr_in&>(storage_).sin_addr;
  const auto& six = reinterpret_cast<const sockaddr_in6&>(storage_).sin6_addr;
  return family() == AF_INET ? std::string_view(reinterpret_cast<const char*>(&four), sizeof four)
                             : std::string_view(reinterpret_cast<const char*>(&six), sizeof six);
}

std::string SocketAddress::ip_text() const { return common::ip_text(ip_bytes()); }

std::string ip_text(std::string_view bytes) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (bytes.size() == sizeof(in_addr) || bytes.size() == sizeof(in6_addr)) {
    ::inet_ntop(bytes.size() == sizeof(in_addr) ? AF_INET : AF_INET6, bytes.data(), text.data(),
                text.size());
  }
  return text.data();
}

}  // namespace common
