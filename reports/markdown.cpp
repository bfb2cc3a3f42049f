#include "reports/markdown.h"

#include "common/text.h"

namespace sandproof::markdown {

std::string text(std::string_view raw, size_t limit) {
  constexpr std::string_view kMarkup = "\\`*_[]<>|~&!$#{}";
  // Forges look for mentions, references and addresses after they have undone the escapes, so
  // those are broken up with a word joiner, which does not show.
  constexpr std::string_view kJoiner = "&#8288;";
  const std::string line(common::trim(common::printable_line(common::shorten(raw, limit))));
  std::string escaped;
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const bool opens_list = std::string_view("-+=.)").find(letter) != std::string_view::npos &&
                            line.find_first_not_of("0123456789") == at;
    if (kMarkup.find(letter) != std::string_view::npos || opens_list) {
      escaped += '\\';
    }
    escaped += letter;
    const bool joins_next = at + 1 < line.size() && line[at + 1] != ' ';
    const bool follows_www = at >= 3 && common::lowercase(line.substr(at - 3, 4)) == "www.";
    if (joins_next && (letter == '@' || letter == '#' || letter == ':' || follows_www)) {
      escaped += kJoiner;
    }
  }
  return escaped;
}

std::string code(std::string_view raw, size_t limit) {
  constexpr std::string_view kWordLetters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_/:";
  const bool is_word =
      !raw.empty() && raw.find_first_not_of(kWordLetters) == std::string_view::npos;
  return is_word ? common::concat("`", common::shorten(raw, limit), "`") : text(raw, limit);
}

std::string command(std::string_view raw) {
  constexpr size_t kLongest = 1000;
  const std::string line(common::trim(common::printable_line(raw)));
  const bool fits = !line.empty() && line.size() <= kLongest &&
                    line.find('`') == std::string::npos && line.find("##") == std::string::npos;
  return fits ? common::concat("`", line, "`") : text(raw, kLongest);
}

std::string prose(std::string_view raw, size_t limit) {
  const std::string line = common::shorten(raw, limit);
  std::string result;
  bool is_code = false;
  for (size_t at = 0; at <= line.size(); is_code = !is_code) {
    const size_t end = std::min(line.find('`', at), line.size());
    const std::string part = line.substr(at, end - at);
    // Two spans must not touch, or their backticks would run together.
    result +=
        common::concat(part.starts_with(' ') || (part.empty() && end < line.size()) ? " " : "",
                       is_code ? command(part) : text(part, limit), part.ends_with(' ') ? " " : "");
    at = end + 1;
  }
  return result;
}

std::string table_row(const std::vector<std::string>& cells) {
  return common::concat("| ", common::join(cells, " | "), " |\n");
}

std::string table_head(const std::vector<std::string>& cells) {
  return table_row(cells) + table_row(std::vector<std::string>(cells.size(), "---"));
}

}  // namespace sandproof::markdown
