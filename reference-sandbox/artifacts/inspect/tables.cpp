// Cells of a CSV file that a spreadsheet would evaluate.

#include "reference-sandbox/artifacts/inspect/bytes.h"

namespace artifacts {
namespace {

/// Signed numbers and the like call nothing.
bool is_formula(std::string_view cell) {
  cell.remove_prefix(std::min(cell.find_first_not_of(" \t\r\n\""), cell.size()));
  return cell.size() > 1 && (cell[0] == '=' || (holds("+-@", cell.substr(0, 1)) &&
                                                cell.find_first_of("(|!") != kNowhere));
}

bool has_formula(std::string_view text, char separator) {
  size_t start = 0;
  bool is_quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char each = text[at];
    if (each == '"' && is_quoted && text.substr(at).starts_with("\"\"")) {
      ++at;
    } else if (each == '"' && (is_quoted || at == start)) {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (each == separator || each == '\n' || each == '\r')) {
      if (is_formula(text.substr(start, at - start))) {
        return true;
      }
      start = at + 1;
    }
  }
  return is_formula(text.substr(start));
}

}  // namespace

void examine_table(Examination& examination, std::string_view text) {
  // The reader's locale chooses the separator, unless the first line does.
  std::string separators = ",;\t";
  if (text.starts_with("sep=")) {
    separators += text.substr(4, 1);
  }
  for (const char separator : separators) {
    if ((separator == ',' || holds(text, {&separator, 1})) && has_formula(text, separator)) {
      examination.note(Concern::Formula, "a cell that a spreadsheet would evaluate");
    }
  }
}

}  // namespace artifacts
