#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/secrets.h"

namespace inspection {

using common::kShortestSecret;
using common::SecretKinds;

struct Finding {
  enum class Type {
    kSecret,
    kOpaque,     ///< In a format that cannot be opened, or nested too deeply.
    kExpansion,  ///< Decoding it takes more room or work than is allowed.
  };
  Type type;
  /// The kind of secret, or the obstacle. Never holds any of the scanned bytes.
  std::string what;
  /// The encodings around it, outermost first.
  std::vector<std::string> layers;

  /// For example "github-token inside base64, gzip".
  [[nodiscard]] std::string describe() const;
};

struct ScanOptions {
  SecretKinds exempt;
  /// How many bytes decompression may yield in all. By default 8 MiB plus 16 times the input, and
  /// at most 256 MiB.
  std::optional<size_t> most_inflated;
  /// The sender says that the input is compressed, so it is opaque unless it is.
  bool declared_compressed = false;
  /// What undoing that may yield, besides `most_inflated`.
  size_t most_declared = 0;
};

inline constexpr size_t kDeepestEncoding = 12;

/// The first secret in the bytes, or the first reason why one could be hidden in them. Looks
/// through base64, hex, percent and backslash escapes, gzip, zlib, deflate, zstd and zip, in any
/// order. Takes time linear in the input and what it inflates to. Safe to call from several
/// threads.
std::optional<Finding> scan(std::string_view bytes, const ScanOptions& options = {});

}  // namespace inspection
