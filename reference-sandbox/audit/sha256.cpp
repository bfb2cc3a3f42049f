#include "reference-sandbox/audit/sha256.h"

#include <array>

#include "common/text.h"

// The EVP interface takes longer to initialise than a cell takes to launch.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace audit {

Sha256::Sha256() { SHA256_Init(&state_); }

void Sha256::add(std::string_view bytes) { SHA256_Update(&state_, bytes.data(), bytes.size()); }

std::string Sha256::finish() {
  std::array<char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &state_);
  return common::to_hex({digest.data(), digest.size()});
}

std::string sha256_of(std::string_view bytes) {
  Sha256 digest;
  digest.add(bytes);
  return digest.finish();
}

}  // namespace audit

#pragma GCC diagnostic pop
