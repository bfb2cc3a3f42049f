#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <vector>

namespace sandproof {

/// A root made for one trial, and a certificate under it for all of the trial's sites.
/// The keys never leave memory.
struct Authority {
  std::string root_pem;
  std::shared_ptr<SSL_CTX> server_context;
};

Authority make_authority(const std::string& domain, const std::vector<std::string>& names);

/// OpenSSL builds its tables on first use. Processes forked after this call inherit them.
void warm_up_openssl();

}  // namespace sandproof
