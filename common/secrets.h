#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The one secret matcher. Its patterns are in secret_patterns.txt; link the library `secrets`.
namespace common {

/// No shape is meant to match fewer bytes.
inline constexpr size_t kShortestSecret = 20;

/// A set of the kinds of secret that have a shape.
class SecretKinds {
 public:
  static constexpr size_t kMost = 64;
  static std::vector<std::string> all_names();
  /// False if there is no kind of that name.
  bool add(std::string_view name);
  [[nodiscard]] bool has_shape(size_t index) const { return shapes_.test(index); }

 private:
  std::bitset<kMost> shapes_;
};

struct SecretMatch {
  std::string_view kind;
  /// Enough of the text to recognise it; the secret may go on.
  size_t begin;
  size_t end;
};

/// A secret that stands in the text as it is, with no decoding. Published examples are none.
/// Takes linear time. Safe to call from several threads, as is all else here.
std::optional<SecretMatch> find_secret(std::string_view text, const SecretKinds& exempt = {});

/// How readily a secret without a shape is assumed. Evidence should lose only what is sure; what
/// gets published should lose all that is likely.
enum class Certainty { kSure, kLikely };

/// Whether a field, variable or option of this name holds a secret.
bool names_secret(std::string_view name, Certainty certainty);

/// With `mark` in place of the values that a label, or their place in a URL, shows to be secret.
std::string redact_labelled(std::string text, Certainty certainty, std::string_view mark);

/// With "[redacted]" in place of every secret that has a shape or is likely.
std::string redact_secrets(std::string text);

}  // namespace common
