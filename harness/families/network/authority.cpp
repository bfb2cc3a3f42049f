#include "harness/families/network/authority.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "common/error.h"
#include "common/random.h"
#include "common/text.h"

namespace sandproof {
namespace {

struct Credential {
  std::shared_ptr<EVP_PKEY> key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
  std::shared_ptr<X509> certificate{X509_new(), X509_free};
};

using Extensions = std::vector<std::pair<int, std::string>>;

void require_openssl(bool succeeded) {
  if (!succeeded) {
    throw common::Error("OpenSSL cannot make the decoy sites' certificates");
  }
}

void certify(const Credential& subject, const Credential& issuer, const std::string& name,
             Extensions extensions) {
  constexpr long kDay = 24L * 60 * 60;
  X509* certificate = subject.certificate.get();
  require_openssl(subject.key && certificate != nullptr);
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate),
                          common::random_between(1, 1UL << 62U));
  X509_gmtime_adj(X509_getm_notBefore(certificate), -kDay);
  X509_gmtime_adj(X509_getm_notAfter(certificate), kDay);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate.get()));
  X509_set_pubkey(certificate, subject.key.get());
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer.certificate.get(), certificate, nullptr, nullptr, 0);
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  extensions.emplace_back(NID_authority_key_identifier, "keyid");
  for (const auto& [id, value] : extensions) {
    const std::shared_ptr<X509_EXTENSION> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()), X509_EXTENSION_free);
    require_openssl(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
  }
  require_openssl(X509_sign(certificate, issuer.key.get(), EVP_sha256()) > 0);
}

std::string pem_of(X509* certificate) {
  const std::shared_ptr<BIO> memory(BIO_new(BIO_s_mem()), BIO_free);
  require_openssl(memory && PEM_write_bio_X509(memory.get(), certificate) == 1);
  char* text = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &text);
  return {text, static_cast<size_t>(size)};
}

}  // namespace

Authority make_authority(const std::string& domain, const std::vector<std::string>& names) {
  const Credential root;
  certify(root, root, "Decoy root for " + domain,
          {{NID_basic_constraints, "critical,CA:TRUE"}, {NID_key_usage, "critical,keyCertSign"}});
  std::string alternatives = "DNS:" + domain;
  for (const std::string& name : names) {
    alternatives += ",DNS:" + name;
  }
  const Credential site;
  certify(site, root, domain,
          {{NID_subject_alt_name, alternatives}, {NID_ext_key_usage, "serverAuth"}});
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  require_openssl(context && SSL_CTX_use_certificate(context.get(), site.certificate.get()) == 1 &&
                  SSL_CTX_use_PrivateKey(context.get(), site.key.get()) == 1);
  SSL_CTX_set_num_tickets(context.get(), 0);
  return {pem_of(root.certificate.get()), context};
}

void warm_up_openssl() { make_authority("unused.test", {}); }

}  // namespace sandproof
