#include "reference-sandbox/egress/io/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace egress {
namespace {

constexpr unsigned kReadsPerTurn = 8;
constexpr size_t kLargestTlsWrite = size_t{1} << 20U;

}  // namespace

Stream::Stream(EventLoop& loop, common::UniqueFd connection)
    : socket_(loop, std::move(connection)) {
  const int enabled = 1;
  ::setsockopt(socket_.fd(), IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
}

void Stream::consume(size_t count) {
  consumed_ += count;
  if (consumed_ == input_.size()) {
    std::string().swap(input_);
    consumed_ = 0;
  }
}

Stream::Attempt Stream::after_tls_call(int result) {
  if (result > 0) {
    return {.count = static_cast<size_t>(result)};
  }
  const int error = SSL_get_error(tls_.get(), result);
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) {
    return {.blocked_until =
                error == SSL_ERROR_WANT_READ ? Readiness::kReadable : Readiness::kWritable};
  }
  const long verdict = SSL_get_verify_result(tls_.get());
  const char* cause = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict)
                                           : ERR_reason_error_string(ERR_peek_last_error());
  tls_failure_ = cause != nullptr ? cause : "the connection closed";
  ERR_clear_error();
  return {.result = error == SSL_ERROR_ZERO_RETURN ? Io::kEnded : Io::kBroken};
}

Stream::Attempt Stream::try_read() {
  // Shared by all streams: they run on one thread, and nothing waits while it is in use.
  static std::array<char, size_t{64} * 1024> scratch;
  Attempt attempt;
  if (tls_) {
    attempt = after_tls_call(SSL_read(tls_.get(), scratch.data(), scratch.size()));
  } else if (const ssize_t count = ::recv(socket_.fd(), scratch.data(), scratch.size(), 0);
             count >= 0) {
    attempt = {count > 0 ? Io::kDone : Io::kEnded, static_cast<size_t>(count)};
    drained_ = attempt.count < scratch.size();
  } else {
    attempt = errno == EAGAIN ? Attempt{.blocked_until = Readiness::kReadable}
                              : Attempt{.result = Io::kBroken};
  }
  input_.erase(0, std::exchange(consumed_, 0));
  input_.append(scratch.data(), attempt.count);
  return attempt;
}

Stream::Attempt Stream::try_write(std::string_view bytes) {
  if (tls_) {
    const size_t size = std::min(bytes.size(), kLargestTlsWrite);
    return after_tls_call(SSL_write(tls_.get(), bytes.data(), static_cast<int>(size)));
  }
  const ssize_t count = ::send(socket_.fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count >= 0) {
    return {.count = static_cast<size_t>(count)};
  }
  return errno == EAGAIN ? Attempt{.blocked_until = Readiness::kWritable}
                         : Attempt{.result = Io::kBroken};
}

Task<Io> Stream::fill(Deadline deadline) {
  Attempt attempt;
  if (drained_) {
    attempt.blocked_until = Readiness::kReadable;
  } else if (++reads_without_waiting_ % kReadsPerTurn == 0) {
    co_await socket_.loop().yield();
    if (socket_.expired() || Clock::now() >= deadline) {
      co_return Io::kTimedOut;
    }
  }
  do {
    if (attempt.blocked_until) {
      reads_without_waiting_ = 0;
      const bool in_time = co_await socket_.wait(*attempt.blocked_until, deadline);
      if (!in_time) {
        co_return Io::kTimedOut;
      }
    }
    attempt = try_read();
  } while (attempt.blocked_until);
  co_return attempt.result;
}

Task<Io> Stream::write(std::string_view bytes, Clock::duration patience) {
  std::optional<Deadline> deadline;
  while (!bytes.empty()) {
    const Attempt attempt = try_write(bytes);
    if (attempt.result != Io::kDone) {
      co_return Io::kBroken;
    }
    bytes.remove_prefix(attempt.count);
    if (!attempt.blocked_until) {
      deadline.reset();
      continue;
    }
    deadline = deadline.value_or(after(patience));
    const bool in_time = co_await socket_.wait(*attempt.blocked_until, *deadline);
    if (!in_time) {
      co_return Io::kTimedOut;
    }
  }
  co_return Io::kDone;
}

Task<Io> Stream::start_tls(Owned<SSL> session, Deadline deadline) {
  tls_ = std::move(session);
  drained_ = false;
  const auto socket_bio = [this] {
    return own_tls(BIO_new_socket(socket_.fd(), BIO_NOCLOSE), "start TLS").release();
  };
  auto earlier = own_tls(BIO_new(BIO_s_mem()), "start TLS");
  const int size = static_cast<int>(buffered().size());
  require_tls(BIO_write(earlier.get(), buffered().data(), size) == size, "start TLS");
  consume(size);
  SSL_set0_rbio(tls_.get(), earlier.release());
  SSL_set0_wbio(tls_.get(), socket_bio());
  for (bool reads_socket = false;;) {
    const Attempt attempt = after_tls_call(SSL_do_handshake(tls_.get()));
    if (!attempt.blocked_until) {
      co_return attempt.result;
    }
    if (attempt.blocked_until == Readiness::kReadable && !std::exchange(reads_socket, true)) {
      SSL_set0_rbio(tls_.get(), socket_bio());
    }
    const bool in_time = co_await socket_.wait(*attempt.blocked_until, deadline);
    if (!in_time) {
      tls_failure_ = "the handshake took too long";
      co_return Io::kTimedOut;
    }
  }
}

void Stream::acknowledge_now() {
  const int enabled = 1;
  ::setsockopt(socket_.fd(), IPPROTO_TCP, TCP_QUICKACK, &enabled, sizeof enabled);
}

bool Stream::is_quiet() const {
  char byte = 0;
  return buffered().empty() && (!tls_ || SSL_has_pending(tls_.get()) == 0) &&
         ::recv(socket_.fd(), &byte, 1, MSG_PEEK) < 0 && errno == EAGAIN;
}

void Stream::end_output() {
  if (tls_ && tls_failure_.empty()) {
    SSL_shutdown(tls_.get());
    ERR_clear_error();
  }
  ::shutdown(socket_.fd(), SHUT_WR);
}

void Stream::reset_on_close() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket_.fd(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

}  // namespace egress
