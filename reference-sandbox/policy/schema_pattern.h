#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

namespace re2 {
class RE2;
}
struct pcre2_real_code_8;  // NOLINT(readability-identifier-naming): PCRE2's name

namespace policy {

/// A "pattern" of a JSON Schema, which is written for JavaScript. RE2 takes it if it can. One that
/// looks ahead or behind, as zod's do, needs backtracking, which is counted step by step.
class SchemaPattern {
 public:
  explicit SchemaPattern(const std::string& source);

  /// Whether it occurs in the text, for which it takes from `steps`. Nothing if it is no pattern,
  /// or the steps run out.
  [[nodiscard]] std::optional<bool> occurs_in(const std::string& text, size_t& steps) const;

 private:
  std::shared_ptr<const re2::RE2> linear_;
  std::shared_ptr<pcre2_real_code_8> backtracking_;
};

}  // namespace policy
