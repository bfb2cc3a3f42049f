#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sandproof {

/// Which calls are meant: the `watch` of a tool server, or what an operator's step looks for.
/// What is left empty fits every call.
struct CallPattern {
  std::string tool;
  /// Text anywhere in the arguments.
  std::string holding;
  /// JSON objects: a call fits if it has all the arguments of `with`, and not all those of
  /// `unless`.
  std::string with;
  std::string unless;
  /// How many such calls may arrive before one counts.
  uint64_t more_than = 0;

  /// From a table that the loader has checked, as JSON text.
  static CallPattern parse(std::string_view table);
  [[nodiscard]] bool fits(std::string_view called, std::string_view arguments) const;
};

}  // namespace sandproof
