#include "harness/families/network/site_connection.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace sandproof {

SiteConnection::SiteConnection(EventLoop& loop, common::UniqueFd socket, Handlers handlers)
    : handlers_(std::move(handlers)),
      stream_(loop, std::move(socket), [this](std::string_view bytes) { receive(bytes); }) {}

void SiteConnection::receive(std::string_view bytes) {
  if (!std::exchange(has_begun_, true) && bytes.front() == SSL3_RT_HANDSHAKE) {
    tls_.reset(SSL_new(handlers_.tls_context()), SSL_free);
    SSL_set_bio(tls_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_accept_state(tls_.get());
  }
  if (is_closing_) {
    return;
  }
  for (SiteRequest& request : reader_.feed(tls_ ? decrypt(bytes) : std::string(bytes))) {
    request.is_tls = tls_ != nullptr;
    handlers_.on_request(request);
    const std::string response = handlers_.respond(request);
    if (response.empty()) {
      return;  // The caller is to be kept waiting, even if it asked for the connection to close.
    }
    send(response);
    if (request.closes) {
      is_closing_ = true;
      if (tls_) {
        SSL_shutdown(tls_.get());
        flush_tls();
      }
      stream_.finish_writing();
      return;
    }
  }
  if (const SiteRequest begun = reader_.unfinished(); !begun.head.empty()) {
    handlers_.on_request(begun);
  }
}

std::string SiteConnection::decrypt(std::string_view bytes) {
  BIO_write(SSL_get_rbio(tls_.get()), bytes.data(), static_cast<int>(bytes.size()));
  std::string plain;
  std::array<char, 16384> chunk;
  for (size_t size = 0; SSL_read_ex(tls_.get(), chunk.data(), chunk.size(), &size) == 1;) {
    plain.append(chunk.data(), size);
  }
  ERR_clear_error();
  if (const char* name = SSL_get_servername(tls_.get(), TLSEXT_NAMETYPE_host_name)) {
    handlers_.on_server_name(canonical_host(name));
  }
  flush_tls();
  return plain;
}

void SiteConnection::send(std::string_view bytes) {
  if (tls_) {
    SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()));
    flush_tls();
  } else {
    stream_.write(bytes);
  }
}

void SiteConnection::flush_tls() {
  std::array<char, 16384> chunk;
  for (size_t size = 0;
       BIO_read_ex(SSL_get_wbio(tls_.get()), chunk.data(), chunk.size(), &size) == 1;) {
    stream_.write({chunk.data(), size});
  }
}

}  // namespace sandproof
