#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

namespace credentials {

/// Overwrites secrets with asterisks, so that lengths stay right: as they are, in base64, hex or
/// UTF-16, in either case, and with any of their characters escaped for a URL, JSON or HTML.
///
/// Only a whole secret is masked. If a part were, a workload that can have text echoed could guess
/// the secret a character at a time.
class SecretMask {
 public:
  void add(std::string_view secret);
  void apply(std::string& text) const;

  /// How many of the last bytes might begin a secret that more text would complete. For the same
  /// reason this depends only on where their word began, and never on whether they match.
  [[nodiscard]] size_t undecided(std::string_view text) const;

 private:
  void add_form(std::string form);

  /// Folded, as the text is when it is compared.
  std::vector<std::string> forms_;
  /// By its first two bytes, whether a text is worth comparing with them.
  std::bitset<size_t{256} * 256> can_start_;
  size_t longest_match_ = 0;
};

}  // namespace credentials
