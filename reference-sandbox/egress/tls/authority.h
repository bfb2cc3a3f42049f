#pragma once

#include <map>
#include <string>

#include "reference-sandbox/egress/rules/host.h"
#include "reference-sandbox/egress/tls/openssl.h"

namespace egress {

/// The certificate authority of one task. Its key exists only in this process's memory.
class Authority {
 public:
  Authority();

  [[nodiscard]] std::string certificate_pem() const { return to_pem(*certificate_); }

  /// A server session that presents a certificate for `host` and offers only HTTP/1.1.
  Owned<SSL> session_for(const Host& host);

 private:
  X509& certificate_for(const Host& host);

  Owned<EVP_PKEY> key_;
  Owned<X509> certificate_;
  Owned<EVP_PKEY> host_key_;
  Owned<SSL_CTX> context_;
  std::map<std::string, Owned<X509>> issued_;
};

}  // namespace egress
