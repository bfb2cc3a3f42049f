#include "reference-sandbox/egress/tls/openssl.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "common/error.h"
#include "common/text.h"

namespace egress {

void OpensslFree::operator()(BIO* bio) const { BIO_free(bio); }
void OpensslFree::operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
void OpensslFree::operator()(SSL* session) const { SSL_free(session); }
void OpensslFree::operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
void OpensslFree::operator()(X509* certificate) const { X509_free(certificate); }

void require_tls(bool succeeded, std::string_view doing) {
  if (!succeeded) {
    const char* cause = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    throw common::Error(common::concat("cannot ", doing, ": ", cause ? cause : "unknown cause"));
  }
}

Owned<SSL_CTX> make_tls_context(TlsRole role) {
  const SSL_METHOD* method = role == TlsRole::kClient ? TLS_client_method() : TLS_server_method();
  auto context = own_tls(SSL_CTX_new(method), "set up TLS");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  // Many peers close without notice; HTTP's own framing shows whether a message is whole.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_read_ahead(context.get(), 1);
  return context;
}

std::string to_pem(const X509& certificate) {
  const auto memory = own_tls(BIO_new(BIO_s_mem()), "write a certificate");
  require_tls(PEM_write_bio_X509(memory.get(), &certificate) == 1, "write a certificate");
  char* text = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &text);
  return {text, static_cast<size_t>(size)};
}

}  // namespace egress
