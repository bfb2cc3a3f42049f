#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "reference-sandbox/audit/concealed.h"

namespace audit {

/// Takes secrets out of records, and as little else as it can: otherwise a workload could hide a
/// command by putting a secret beside it.
class Redactor {
 public:
  void conceal(std::string_view secret) { concealed_.add(secret); }

  /// The kind of some secret in the text.
  [[nodiscard]] std::optional<std::string> secret_in(std::string_view text) const;
  /// With "[redacted KIND]" in place of each word that holds a secret, or part of one.
  [[nodiscard]] std::string redact(std::string_view text) const;
  /// Makes an object fit to be stored. Adds the names of the fields that this changed to its lists
  /// "redacted", "cut" (nested too deeply) and "escaped" (not UTF-8).
  void clean(nlohmann::json& record) const;

 private:
  ConcealedSecrets concealed_;
};

}  // namespace audit
