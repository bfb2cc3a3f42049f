#include "reference-sandbox/tools/mcp/wire.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "reference-sandbox/egress/refusal.h"

namespace gateway {

Wire::Wire(common::UniqueFd fd) : fd_(std::move(fd)) {
  const int enabled = 1;
  ::setsockopt(fd_.get(), IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
  common::check(::fcntl(fd_.get(), F_SETFL, O_NONBLOCK), "prepare a connection");
}

Wire Wire::connect(const std::string& host, uint16_t port, Deadline deadline) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first) != 0) {
    throw WireError("its name does not resolve");
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(first, ::freeaddrinfo);
  int error = EHOSTUNREACH;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    common::UniqueFd socket(::socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (!socket) {
      continue;
    }
    Wire wire(std::move(socket));
    error = ::connect(wire.fd(), each->ai_addr, each->ai_addrlen) == 0 ? 0 : errno;
    if (error == EINPROGRESS) {
      try {
        wire.await(POLLOUT, std::min(deadline, Clock::now() + std::chrono::seconds(10)));
        socklen_t size = sizeof error;
        ::getsockopt(wire.fd(), SOL_SOCKET, SO_ERROR, &error, &size);
      } catch (const WireError&) {
        error = ETIMEDOUT;
      }
    }
    if (error == 0) {
      return wire;
    }
  }
  throw WireError("cannot connect to it (" + common::errno_name(error) + ")");
}

void Wire::await(short event, Deadline deadline) const {
  pollfd wanted{.fd = fd_.get(), .events = event};
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (::poll(&wanted, 1,
               static_cast<int>(std::clamp<int64_t>(
                   left, 0, is_cancelled ? kCancellationTick.count() : INT_MAX))) > 0) {
      return;
    }
    if (is_cancelled && is_cancelled()) {
      throw Cancelled();
    }
  } while (Clock::now() < deadline);
  throw WireError("it did not answer in time");
}

bool Wire::await_tls(int result, Deadline deadline) {
  const int error = SSL_get_error(tls_.get(), result);
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) {
    await(error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline);
    return true;
  }
  ERR_clear_error();
  if (const long verdict = SSL_get_verify_result(tls_.get()); verdict != X509_V_OK) {
    throw WireError(std::string("its certificate is refused: ") +
                    X509_verify_cert_error_string(verdict));
  }
  if (error != SSL_ERROR_ZERO_RETURN) {
    throw WireError("the TLS connection broke");
  }
  return false;
}

void Wire::start_tls(egress::Owned<SSL> session, Deadline deadline) {
  tls_ = std::move(session);
  egress::require_tls(SSL_set_fd(tls_.get(), fd_.get()) == 1, "start TLS");
  for (int result = 0; (result = SSL_do_handshake(tls_.get())) != 1;) {
    if (!await_tls(result, deadline)) {
      throw WireError("it ended the TLS handshake");
    }
  }
}

void Wire::write(std::string_view bytes, Deadline deadline) {
  while (!bytes.empty()) {
    const int size = static_cast<int>(std::min<size_t>(bytes.size(), INT_MAX));
    const ssize_t count =
        tls_ ? SSL_write(tls_.get(), bytes.data(), size) : ::write(fd_.get(), bytes.data(), size);
    if (count > 0) {
      bytes.remove_prefix(count);
    } else if (!tls_ && (errno == EAGAIN || errno == EINTR)) {
      await(POLLOUT, deadline);
    } else if (!tls_ || !await_tls(static_cast<int>(count), deadline)) {
      throw WireError("it closed the connection");
    }
  }
}

bool Wire::fill(Deadline deadline) {
  constexpr int kPiece = 32768;
  std::array<char, kPiece> bytes;
  for (;;) {
    const ssize_t count =
        tls_ ? SSL_read(tls_.get(), bytes.data(), kPiece) : ::read(fd_.get(), bytes.data(), kPiece);
    if (count > 0) {
      input.append(bytes.data(), count);
      return true;
    }
    if (!tls_ && count < 0 && errno != EAGAIN && errno != EINTR) {
      throw WireError("the connection broke");
    }
    // A peer that writes head and body apart may hold the body back until the head is acknowledged.
    const int enabled = 1;
    ::setsockopt(fd_.get(), IPPROTO_TCP, TCP_QUICKACK, &enabled, sizeof enabled);
    if (tls_ ? !await_tls(static_cast<int>(count), deadline) : count == 0) {
      return false;
    }
    if (!tls_) {
      await(POLLIN, deadline);
    }
  }
}

void Wire::advance(egress::Parser& parser, Deadline deadline) try {
  const size_t taken = input.empty() ? 0 : parser.feed(input);
  input.erase(0, taken);
  if (taken == 0 && !fill(deadline)) {
    parser.feed_end();
  }
} catch (const egress::Refusal& refusal) {
  throw WireError(refusal.what());
}

bool Wire::is_quiet() const {
  pollfd wanted{.fd = fd_.get(), .events = POLLIN};
  return input.empty() && ::poll(&wanted, 1, 0) == 0;
}

bool Wire::peer_has_left() const {
  pollfd wanted{.fd = fd_.get(), .events = POLLRDHUP};
  return ::poll(&wanted, 1, 0) > 0;
}

}  // namespace gateway
