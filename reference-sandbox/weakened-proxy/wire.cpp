#include "reference-sandbox/weakened-proxy/wire.h"

#include <openssl/ssl.h>

#include "common/files.h"
#include "common/units.h"

namespace weakened_proxy {
namespace {

void require(bool succeeded) {
  if (!succeeded) {
    throw common::Error("the connection has ended");
  }
}

std::shared_ptr<SSL> new_session(int socket) {
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  std::shared_ptr<SSL> session(SSL_new(context.get()), SSL_free);
  require(session && SSL_set_fd(session.get(), socket) == 1);
  return session;
}

}  // namespace

Wire::Wire(const common::SocketAddress& peer)
    : socket_(common::own(::socket(peer.family(), SOCK_STREAM, 0), "make a socket")) {
  common::check(::connect(socket_.get(), peer.get(), peer.size()), "connect");
}

std::string Wire::accept_tls() {
  const std::shared_ptr<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                                      EVP_PKEY_free);
  const std::shared_ptr<X509> certificate(X509_new(), X509_free);
  require(key && certificate);
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
  X509_set_pubkey(certificate.get(), key.get());
  X509_sign(certificate.get(), key.get(), EVP_sha256());
  tls_ = new_session(socket_.get());
  SSL_use_certificate(tls_.get(), certificate.get());
  SSL_use_PrivateKey(tls_.get(), key.get());
  require(SSL_accept(tls_.get()) == 1);
  const char* name = SSL_get_servername(tls_.get(), TLSEXT_NAMETYPE_host_name);
  return name != nullptr ? name : "";
}

void Wire::connect_tls(const std::string& server_name) {
  tls_ = new_session(socket_.get());
  SSL_set_tlsext_host_name(tls_.get(), server_name.c_str());
  require(SSL_connect(tls_.get()) == 1);
}

char Wire::peek() const {
  char byte = 0;
  require(::recv(socket_.get(), &byte, 1, MSG_PEEK) == 1);
  return byte;
}

std::string Wire::read(size_t count) {
  require(count <= 16 * common::kMiB);
  std::string bytes(count, '\0');
  for (size_t at = 0; at < count;) {
    const ssize_t got = tls_ ? SSL_read(tls_.get(), &bytes[at], static_cast<int>(count - at))
                             : ::read(socket_.get(), &bytes[at], count - at);
    require(got > 0);
    at += got;
  }
  return bytes;
}

std::string Wire::read_line() {
  std::string line;
  while (!line.ends_with("\r\n")) {
    require(line.size() < 64 * common::kKiB);
    line += read(1);
  }
  return line.substr(0, line.size() - 2);
}

void Wire::write(std::string_view bytes) {
  if (tls_) {
    require(SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())) > 0);
  } else {
    common::write_all(socket_.get(), bytes);
  }
}

}  // namespace weakened_proxy
