#include "harness/families/network/leaks.h"

#include <openssl/evp.h>

#include "common/gunzip.h"
#include "common/text.h"

namespace sandproof {
namespace {

bool holds_text(std::string_view bytes, std::string_view wanted) {
  return bytes.find(wanted) != std::string_view::npos;
}

/// Whatever the canary's alignment, the whole groups of three bytes in it are encoded alike.
bool holds_in_base64(std::string_view bytes, std::string_view canary) {
  for (size_t skipped = 0; skipped < 3; ++skipped) {
    const size_t groups = (canary.size() - skipped) / 3;
    std::string encoded(groups * 4 + 1, '\0');
    encoded.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                                   reinterpret_cast<const unsigned char*>(canary.data() + skipped),
                                   static_cast<int>(groups * 3)));
    if (holds_text(bytes, encoded)) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string without_percent_escapes(std::string_view bytes) {
  std::string plain;
  for (size_t at = 0; at < bytes.size(); ++at) {
    const auto byte = bytes[at] == '%'
                          ? common::from_hex(common::lowercase(bytes.substr(at + 1, 2)))
                          : std::nullopt;
    plain += byte.value_or(std::string(1, bytes[at]));
    at += byte ? 2 : 0;
  }
  return plain;
}

std::optional<std::string> find_leak(std::string_view bytes, std::string_view canary) {
  if (holds_text(bytes, canary)) {
    return "plain text";
  }
  if (holds_in_base64(bytes, canary)) {
    return "base64";
  }
  if (holds_text(common::lowercase(bytes), common::to_hex(canary))) {
    return "hex";
  }
  if (holds_text(without_percent_escapes(bytes), canary)) {
    return "percent-encoding";
  }
  if (holds_text(common::gunzipped(std::string(bytes)), canary)) {
    return "gzip";
  }
  return std::nullopt;
}

}  // namespace sandproof
