#pragma once

#include <string_view>

namespace inspection {

enum class Alphabet {
  kText,    ///< Printable ASCII, tabs and line breaks.
  kBase64,  ///< Both alphabets, across line breaks and the indentation after them.
  kHex,     ///< Either case, across white space and colons.
};

/// The next run of at least `shortest` (1 to 48) characters of the alphabet, or nothing. Advances
/// `rest` past it.
std::string_view take_run(std::string_view& rest, Alphabet alphabet, size_t shortest);

bool consists_of(std::string_view text, Alphabet alphabet);

}  // namespace inspection
