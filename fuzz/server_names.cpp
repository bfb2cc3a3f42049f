// The start of a TLS connection. The proxy must see the name that a real server would.

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <memory>

#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "reference-sandbox/egress/refusal.h"
#include "reference-sandbox/egress/tls/client_hello.h"

namespace fuzz {
namespace {

int note_server_name(SSL* session, int* /*alert*/, void* /*unused*/) {
  const char* name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
  static_cast<std::optional<egress::ClientHello>*>(SSL_get_app_data(session))
      ->emplace(egress::ClientHello{name != nullptr ? std::optional(name) : std::nullopt});
  return SSL_TLSEXT_ERR_ALERT_FATAL;
}

/// Nothing if OpenSSL refuses the hello.
std::optional<egress::ClientHello> hello_as_openssl_reads_it(std::string_view bytes) {
  static const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(
      SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_tlsext_servername_callback(context.get(), note_server_name);
  const std::unique_ptr<SSL, void (*)(SSL*)> session(SSL_new(context.get()), SSL_free);
  std::optional<egress::ClientHello> hello;
  SSL_set_app_data(session.get(), &hello);
  SSL_set_bio(session.get(), BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())),
              BIO_new(BIO_s_null()));
  SSL_accept(session.get());
  ERR_clear_error();
  return hello;
}

}  // namespace

void server_names(std::string_view input) {
  std::optional<egress::ClientHello> ours;
  try {
    ours = egress::parse_client_hello(input);
  } catch (const egress::Refusal&) {
    return;
  }
  if (!ours) {
    return;
  }
  const auto early = egress::parse_client_hello(input.substr(0, input.size() / 2));
  require(!early || early->server_name == ours->server_name, "it does not matter how bytes arrive");
  const auto theirs = hello_as_openssl_reads_it(input);
  require(!theirs || theirs->server_name == ours->server_name, "OpenSSL sees the same name");
}

}  // namespace fuzz
