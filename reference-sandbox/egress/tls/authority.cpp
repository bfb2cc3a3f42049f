#include "reference-sandbox/egress/tls/authority.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <initializer_list>

#include "common/random.h"
#include "common/text.h"

namespace egress {
namespace {

constexpr size_t kMostCachedCertificates = 256;
constexpr long kSecondsPerDay = 24L * 60 * 60;

struct Extension {
  int id;
  std::string value;
};

Owned<EVP_PKEY> make_key() { return own_tls(EVP_EC_gen("P-256"), "generate a key"); }

/// Signs itself if there is no issuer.
Owned<X509> make_certificate(const std::string& name, EVP_PKEY& key, X509* issuer, EVP_PKEY& signer,
                             std::initializer_list<Extension> extensions) {
  auto owner = own_tls(X509_new(), "make a certificate");
  X509* certificate = owner.get();
  issuer = issuer != nullptr ? issuer : certificate;
  bool made = X509_set_version(certificate, X509_VERSION_3) == 1 &&
              ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate),
                                      common::random_between(1, INT64_MAX)) == 1 &&
              X509_gmtime_adj(X509_getm_notBefore(certificate), -kSecondsPerDay) != nullptr &&
              X509_gmtime_adj(X509_getm_notAfter(certificate), 365 * kSecondsPerDay) != nullptr &&
              X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                         reinterpret_cast<const unsigned char*>(name.c_str()), -1,
                                         -1, 0) == 1 &&
              X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
              X509_set_pubkey(certificate, &key) == 1;
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str());
    made = made && extension != nullptr && X509_add_ext(certificate, extension, -1) == 1;
    X509_EXTENSION_free(extension);
  }
  require_tls(made && X509_sign(certificate, &signer, EVP_sha256()) > 0, "make a certificate");
  return owner;
}

int choose_http1(SSL* /*session*/, const unsigned char** chosen, unsigned char* chosen_size,
                 const unsigned char* offered, unsigned offered_size, void* /*argument*/) {
  const std::string_view list(reinterpret_cast<const char*>(offered), offered_size);
  for (size_t at = 0; at < list.size(); at += 1 + offered[at]) {
    const std::string_view protocol = list.substr(at + 1, offered[at]);
    if (protocol == "http/1.1" || protocol == "http/1.0") {
      *chosen = offered + at + 1;
      *chosen_size = offered[at];
      return SSL_TLSEXT_ERR_OK;
    }
  }
  return SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

Authority::Authority()
    : key_(make_key()),
      certificate_(make_certificate("sandcell task " + common::random_hex(8), *key_, nullptr, *key_,
                                    {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                     {NID_key_usage, "critical,keyCertSign,cRLSign"},
                                     {NID_subject_key_identifier, "hash"}})) {}

X509& Authority::certificate_for(const Host& host) {
  if (const auto known = issued_.find(host.name()); known != issued_.end()) {
    return *known->second;
  }
  if (issued_.size() >= kMostCachedCertificates) {
    issued_.clear();
  }
  auto certificate = make_certificate(
      "sandcell proxy", *host_key_, certificate_.get(), *key_,
      {{NID_basic_constraints, "critical,CA:FALSE"},
       {NID_key_usage, "critical,digitalSignature"},
       {NID_ext_key_usage, "serverAuth"},
       {NID_authority_key_identifier, "keyid"},
       {NID_subject_alt_name, common::concat(host.address() ? "IP:" : "DNS:", host.name())}});
  return *issued_.emplace(host.name(), std::move(certificate)).first->second;
}

Owned<SSL> Authority::session_for(const Host& host) {
  if (!context_) {
    host_key_ = make_key();
    context_ = make_tls_context(TlsRole::kServer);
    SSL_CTX_set_alpn_select_cb(context_.get(), choose_http1, nullptr);
    SSL_CTX_set_options(context_.get(), SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context_.get(), 0);
  }
  auto session = own_tls(SSL_new(context_.get()), "start TLS");
  require_tls(
      SSL_use_cert_and_key(session.get(), &certificate_for(host), host_key_.get(), nullptr, 1) == 1,
      "present a certificate");
  SSL_set_accept_state(session.get());
  return session;
}

}  // namespace egress
