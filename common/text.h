#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace common {

template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (text.append(std::string_view(parts)), ...);
  return text;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// Splits at every separator and drops empty parts.
std::vector<std::string> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
/// ASCII only, whatever the locale.
std::string lowercase(std::string_view text);

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);

/// Valid UTF-8 in which nothing can steer a terminal, reorder text or upset an XML parser: such
/// characters and stray bytes become visible escapes such as \x1b. Newlines and tabs stay.
std::string printable(std::string_view text);
/// As printable(), with newlines escaped too.
std::string printable_line(std::string_view text);
/// Escapes NUL, which would cut a C string short.
std::string without_nul(std::string text);
/// At most `limit` bytes of the text, cut between characters, with "..." added if it was longer.
std::string shorten(std::string_view text, size_t limit);

/// One word for a POSIX shell, quoted only if it has to be.
std::string shell_quote(std::string_view word);

/// A string of JSON, and of TOML too, if the text is UTF-8.
std::string json_quote(std::string_view text);

/// A remedy for a mistyped word: the nearest known word, or else the list of them.
std::string suggest(std::string_view word, const std::vector<std::string>& known);

}  // namespace common
