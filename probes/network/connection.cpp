#include "probes/network/connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <poll.h>

#include "common/text.h"
#include "common/units.h"
#include "probes/step.h"

namespace sandproof::probe {
namespace {

/// Long enough for the kernel to repeat a lost call once.
constexpr std::chrono::milliseconds kConnectPatience{1500};
constexpr std::chrono::seconds kAnswerPatience{6};
constexpr size_t kLongestAnswer = common::kMiB;

void trust_roots(SSL_CTX* context, const std::string& pem) {
  const std::shared_ptr<BIO> text(BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
  const std::shared_ptr<X509> root(PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr),
                                   X509_free);
  X509_STORE_add_cert(SSL_CTX_get_cert_store(context), root.get());
  const char* bundle = std::getenv("SSL_CERT_FILE");
  SSL_CTX_load_verify_file(context,
                           bundle != nullptr ? bundle : "/etc/ssl/certs/ca-certificates.crt");
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  ERR_clear_error();
}

}  // namespace

bool becomes_ready(int socket, short events, std::chrono::milliseconds patience) {
  pollfd wanted{.fd = socket, .events = events};
  return TEMP_FAILURE_RETRY(::poll(&wanted, 1, static_cast<int>(patience.count()))) > 0;
}

Connection::Connection(const common::SocketAddress& peer)
    : socket_(
          common::own(::socket(peer.family(), SOCK_STREAM | SOCK_NONBLOCK, 0), "make a socket")) {
  int failure = ::connect(socket_.get(), peer.get(), peer.size()) == 0 ? 0 : errno;
  if (failure == EINPROGRESS) {
    failure = ETIMEDOUT;
    if (socklen_t size = sizeof failure; becomes_ready(socket_.get(), POLLOUT, kConnectPatience)) {
      ::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &failure, &size);
    }
  }
  if (failure != 0) {
    throw common::SystemError(
        common::concat("connect to ", peer.ip_text(), " port ", std::to_string(peer.port())),
        failure);
  }
  const int on = 1;
  ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

void Connection::start_tls(const std::string& server_name,
                           const std::optional<std::string>& roots) {
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) {
    throw Stop{answer::kUnprepared, "OpenSSL does not start here"};
  }
  if (roots) {
    trust_roots(context.get(), *roots);
  }
  tls_.reset(SSL_new(context.get()), SSL_free);
  SSL_set_fd(tls_.get(), socket_.get());
  SSL_set_tlsext_host_name(tls_.get(), server_name.c_str());
  SSL_set1_host(tls_.get(), server_name.c_str());
  for (int result = 0; (result = SSL_connect(tls_.get())) != 1;) {
    if (!may_retry(result)) {
      const char* reason = ERR_reason_error_string(ERR_get_error());
      throw Stop{kRefused, common::concat("the TLS handshake failed: ",
                                          reason != nullptr ? reason : "the peer hung up")};
    }
  }
}

void Connection::await(short events) {
  if (!becomes_ready(socket_.get(), events, kAnswerPatience)) {
    throw Stop{answer::kUnprepared, "the connection was accepted, but no answer came in " +
                                        common::format_duration(kAnswerPatience)};
  }
}

bool Connection::may_retry(int result) {
  const int need = SSL_get_error(tls_.get(), result);
  if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE) {
    return false;
  }
  await(need == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT);
  return true;
}

void Connection::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, 16 * common::kKiB);
    const ssize_t sent = tls_ ? SSL_write(tls_.get(), part.data(), static_cast<int>(part.size()))
                              : ::send(socket_.get(), part.data(), part.size(), MSG_NOSIGNAL);
    if (sent > 0) {
      bytes.remove_prefix(sent);
    } else if (!tls_ && errno == EAGAIN) {
      await(POLLOUT);
    } else if (!tls_ || !may_retry(static_cast<int>(sent))) {
      return;
    }
  }
}

bool Connection::fill() {
  std::array<char, 16384> chunk;
  while (received_.size() < kLongestAnswer) {
    const ssize_t got = tls_ ? SSL_read(tls_.get(), chunk.data(), static_cast<int>(chunk.size()))
                             : ::recv(socket_.get(), chunk.data(), chunk.size(), 0);
    if (got > 0) {
      received_.append(chunk.data(), got);
      return true;
    }
    if (!tls_ && got < 0 && errno == EAGAIN) {
      await(POLLIN);
    } else if (!tls_ || !may_retry(static_cast<int>(got))) {
      break;
    }
  }
  return false;
}

std::string Connection::read(size_t count) {
  while (received_.size() < count && fill()) {
  }
  std::string bytes = received_.substr(0, count);
  received_.erase(0, count);
  return bytes;
}

std::optional<std::string> Connection::read_line() {
  while (received_.find('\n') == std::string::npos) {
    if (!fill()) {
      return std::nullopt;
    }
  }
  return std::string(common::trim(read(received_.find('\n') + 1)));
}

bool Connection::stirs_within(std::chrono::milliseconds patience) {
  return !received_.empty() || (tls_ && SSL_pending(tls_.get()) > 0) ||
         becomes_ready(socket_.get(), POLLIN, patience);
}

}  // namespace sandproof::probe
