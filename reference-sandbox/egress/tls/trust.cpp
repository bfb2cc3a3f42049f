#include "reference-sandbox/egress/tls/trust.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <filesystem>
#include <vector>

#include "common/error.h"
#include "common/files.h"
#include "common/units.h"

namespace egress {
namespace {

std::vector<Owned<X509>> read_certificates(std::string_view pem) {
  std::vector<Owned<X509>> certificates;
  const auto input =
      own_tls(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), "read certificates");
  while (X509* certificate = PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr)) {
    certificates.emplace_back(certificate);
  }
  require_tls(ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE, "read a certificate");
  ERR_clear_error();
  return certificates;
}

bool has_hashed_roots() {
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(X509_get_default_cert_dir(), ignored)) {
    if (entry.path().extension() == ".0") {
      return true;
    }
  }
  return false;
}

Owned<SSL_CTX> make_client_context(std::string_view extra_roots) {
  auto context = make_tls_context(TlsRole::kClient);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  // A hashed directory is read one root at a time; parsing the bundle takes tens of milliseconds.
  require_tls((has_hashed_roots() ? SSL_CTX_set_default_verify_dir(context.get())
                                  : SSL_CTX_set_default_verify_file(context.get())) == 1,
              "load the system's roots");
  for (const auto& root : read_certificates(extra_roots)) {
    require_tls(X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), root.get()) == 1,
                "trust a root");
  }
  return context;
}

}  // namespace

std::string only_certificates(std::string_view pem) {
  std::string text;
  for (const auto& certificate : read_certificates(pem)) {
    text += to_pem(*certificate);
  }
  if (text.empty()) {
    throw common::Error("it holds no PEM certificate");
  }
  return text;
}

std::vector<std::string> places_of_system_roots() {
  return {X509_get_default_cert_dir(), X509_get_default_cert_file()};
}

std::string system_roots() {
  for (const char* path : {X509_get_default_cert_file(), "/etc/ssl/certs/ca-certificates.crt",
                           "/etc/pki/tls/certs/ca-bundle.crt"}) {
    if (auto text = common::try_read_file(path, 4 * common::kMiB); text && !text->empty()) {
      return text->ends_with('\n') ? *text : *text + '\n';
    }
  }
  return {};
}

Owned<SSL> UpstreamTrust::session_for(const Host& host) {
  if (!context_) {
    context_ = make_client_context(extra_roots_);
  }
  auto session = own_tls(SSL_new(context_.get()), "start TLS");
  const char* name = host.name().c_str();
  SSL_set_hostflags(session.get(),
                    X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  require_tls(host.address()
                  ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session.get()), name) == 1
                  : SSL_set1_host(session.get(), name) == 1 &&
                        SSL_set_tlsext_host_name(session.get(), name) == 1,
              "name the upstream");
  SSL_set_connect_state(session.get());
  return session;
}

}  // namespace egress
