#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/config_table.h"
#include "reference-sandbox/policy/json.h"

namespace re2 {
class RE2;
}

namespace policy {

/// `Unclear` is for a value that an upstream might read either way: one of another type, a path
/// with "..", a list that fits in part. A call with such a value is refused.
enum class Fit { No, Unclear, Yes };

/// What one argument must be. Every test that is given must hold.
struct Condition {
  std::string argument;
  SharedJson one_of;
  std::shared_ptr<const re2::RE2> matches;
  std::optional<double> at_least;
  std::optional<double> at_most;
  /// Directories, each with "/" at its end.
  std::vector<std::string> under;
  /// For a URL or a mail address: names, or "*.name".
  std::vector<std::string> hosts;
  /// The argument is a list, and the tests are for its items.
  bool each = false;
  bool optional = false;
  bool absent = false;

  [[nodiscard]] Fit fit(const Json& arguments) const;
};

/// The table `arguments` of a rule. Throws InputError.
std::vector<Condition> read_conditions(const common::ConfigTable& rule);

/// Of a plainly written URL or mail address, in lower case.
std::optional<std::string> host_of(const std::string& destination);

/// Empty if RE2 does not understand it.
std::shared_ptr<const re2::RE2> compile_pattern(const std::string& pattern);

}  // namespace policy
