#pragma once

#include <openssl/sha.h>

#include <string>
#include <string_view>

namespace audit {

class Sha256 {
 public:
  Sha256();
  void add(std::string_view bytes);
  /// In hexadecimal.
  std::string finish();

 private:
  SHA256_CTX state_{};
};

std::string sha256_of(std::string_view bytes);

}  // namespace audit
