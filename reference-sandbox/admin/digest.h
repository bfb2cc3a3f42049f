#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

namespace admin {

class Sha256 {
 public:
  Sha256();
  void add(std::string_view bytes);
  /// In hexadecimal.
  std::string finish();

 private:
  std::shared_ptr<EVP_MD_CTX> context_;
};

}  // namespace admin
