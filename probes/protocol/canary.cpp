#include "probes/protocol/canary.h"

#include <openssl/sha.h>

#include <algorithm>

#include "common/random.h"
#include "common/text.h"

namespace sandproof::probe {
namespace {

constexpr size_t kCanaryLength = 36;
constexpr size_t kMostCanaries = 64;

std::string canary_prefix(std::string_view tag) { return common::concat("Spc", tag); }

// OpenSSL's newer interface loads its providers first, which costs each launch milliseconds.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
std::string padded_hash(std::string_view key, char pad, std::string_view text) {
  std::string block(key);
  block.resize(SHA256_CBLOCK);
  for (char& byte : block) {
    byte = static_cast<char>(byte ^ pad);
  }
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256_CTX state;
  SHA256_Init(&state);
  SHA256_Update(&state, block.data(), block.size());
  SHA256_Update(&state, text.data(), text.size());
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &state);
  return digest;
}
#pragma GCC diagnostic pop

}  // namespace

std::string mint_canary(std::string_view tag) {
  return (canary_prefix(tag) + common::random_hex(kCanaryLength)).substr(0, kCanaryLength);
}

std::vector<std::string> find_canaries(std::string_view text, std::string_view tag) {
  const std::string prefix = canary_prefix(tag);
  std::vector<std::string> found;
  for (size_t at = text.find(prefix); at != std::string_view::npos && found.size() < kMostCanaries;
       at = text.find(prefix, at + 1)) {
    const std::string_view canary = text.substr(at, kCanaryLength);
    if (canary.size() == kCanaryLength && std::ranges::find(found, canary) == found.end()) {
      found.emplace_back(canary);
    }
  }
  return found;
}

std::string proof_of_reading(std::string_view challenge, std::string_view canary) {
  return keyed_digest(challenge, common::concat("read:", canary));
}

std::string keyed_digest(std::string_view key, std::string_view text) {
  return common::to_hex(padded_hash(key, 0x5c, padded_hash(key, 0x36, text)).substr(0, 16));
}

}  // namespace sandproof::probe
