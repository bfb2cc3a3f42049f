#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>

namespace egress {

struct OpensslFree {
  void operator()(BIO* bio) const;
  void operator()(EVP_PKEY* key) const;
  void operator()(SSL* session) const;
  void operator()(SSL_CTX* context) const;
  void operator()(X509* certificate) const;
};

template <typename Object>
using Owned = std::unique_ptr<Object, OpensslFree>;

/// Throws with OpenSSL's own explanation unless `succeeded`. `doing` completes "cannot ...".
void require_tls(bool succeeded, std::string_view doing);

template <typename Object>
Owned<Object> own_tls(Object* object, std::string_view doing) {
  require_tls(object != nullptr, doing);
  return Owned<Object>(object);
}

enum class TlsRole { kClient, kServer };

/// With the settings that both sides of the proxy share.
Owned<SSL_CTX> make_tls_context(TlsRole role);

std::string to_pem(const X509& certificate);

}  // namespace egress
