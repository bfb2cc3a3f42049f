#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "reference-sandbox/policy/condition.h"
#include "reference-sandbox/policy/schema_pattern.h"

namespace policy {

/// A JSON Schema (drafts 7 to 2020-12) from an upstream, which may be hostile, as may the value.
/// Validating libraries pass what they don't understand and backtrack without limit; this
/// refuses what it cannot check, fetches nothing, and does a bounded amount of work.
class Schema {
 public:
  /// By their text.
  using Patterns = std::map<std::string, SchemaPattern>;

  explicit Schema(SharedJson schema);

  /// What is wrong with the value, or why that cannot be told. Nothing if it fits.
  [[nodiscard]] std::optional<std::string> find_fault(const Json& value) const;

 private:
  void prepare(const Json& part);

  SharedJson root_;
  Patterns patterns_;
};

}  // namespace policy
