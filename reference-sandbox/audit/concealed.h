#pragma once

#include <set>
#include <string>
#include <string_view>

namespace audit {

/// Secrets that are known by value, whatever their shape.
class ConcealedSecrets {
 public:
  void add(std::string_view secret);
  /// Whether one stands in the text, in any case of letters: as it is, under up to two layers of
  /// base64 or hex, with percent or backslash escapes, or broken into lines.
  [[nodiscard]] bool appear_in(std::string_view text) const;

 private:
  [[nodiscard]] bool appear_plainly_in(std::string_view text) const;

  std::set<std::string> spellings_;
};

}  // namespace audit
