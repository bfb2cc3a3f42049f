#include "reference-sandbox/admin/diff.h"

#include <algorithm>
#include <span>
#include <vector>

#include "common/text.h"

namespace admin {
namespace {

constexpr size_t kContextLines = 3;
/// With more pairs of lines than this, the stretch that differs is shown as replaced whole.
constexpr size_t kMostPairs = size_t{16} * 1024 * 1024;

using TextLines = std::span<const std::string_view>;

struct DiffLine {
  char mark;
  std::string_view text;
};

/// Each with its line break, if it has one.
std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size())) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
  }
  return lines;
}

/// By the longest common subsequence.
void align(TextLines before, TextLines after, std::vector<DiffLine>& script) {
  const size_t width = after.size() + 1;
  const bool fits = (before.size() + 1) * width <= kMostPairs;
  std::vector<uint16_t> common(fits ? (before.size() + 1) * width : 0);
  for (size_t row = before.size(); fits && row-- > 0;) {
    for (size_t column = after.size(); column-- > 0;) {
      const size_t at = (row * width) + column;
      common[at] = before[row] == after[column] ? static_cast<uint16_t>(common[at + width + 1] + 1)
                                                : std::max(common[at + width], common[at + 1]);
    }
  }
  for (size_t row = 0, column = 0; row < before.size() || column < after.size();) {
    const size_t at = (row * width) + column;
    const bool has_both = row < before.size() && column < after.size();
    if (fits && has_both && before[row] == after[column]) {
      script.push_back({' ', before[row++]});
      ++column;
    } else if (has_both ? !fits || common[at + width] >= common[at + 1] : row < before.size()) {
      script.push_back({'-', before[row++]});
    } else {
      script.push_back({'+', after[column++]});
    }
  }
}

std::vector<DiffLine> edit_script(TextLines before, TextLines after) {
  std::vector<DiffLine> script;
  for (; !before.empty() && !after.empty() && before.front() == after.front();
       before = before.subspan(1), after = after.subspan(1)) {
    script.push_back({' ', before.front()});
  }
  size_t tail = 0;
  while (tail < std::min(before.size(), after.size()) &&
         before[before.size() - 1 - tail] == after[after.size() - 1 - tail]) {
    ++tail;
  }
  align(before.first(before.size() - tail), after.first(after.size() - tail), script);
  for (const auto line : before.last(tail)) {
    script.push_back({' ', line});
  }
  return script;
}

std::string hunk_range(size_t before_it, size_t count) {
  return std::to_string(before_it + (count > 0 ? 1 : 0)) + "," + std::to_string(count);
}

}  // namespace

std::string unified_diff(std::string_view before, std::string_view after) {
  const auto script = edit_script(lines_of(before), lines_of(after));
  std::vector<bool> is_shown(script.size());
  for (size_t index = 0; index < script.size(); ++index) {
    for (size_t near = index - std::min(index, kContextLines);
         script[index].mark != ' ' && near < std::min(script.size(), index + kContextLines + 1);
         ++near) {
      is_shown[near] = true;
    }
  }
  std::string text;
  for (size_t index = 0, old_line = 0, new_line = 0; index < script.size();) {
    const size_t old_start = old_line;
    const size_t new_start = new_line;
    const bool is_hunk = is_shown[index];
    std::string lines;
    for (; index < script.size() && is_shown[index] == is_hunk; ++index) {
      const auto [mark, line] = script[index];
      old_line += mark != '+' ? 1 : 0;
      new_line += mark != '-' ? 1 : 0;
      if (is_hunk) {
        lines += mark + common::printable(line) +
                 (line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
      }
    }
    if (is_hunk) {
      text += common::concat("@@ -", hunk_range(old_start, old_line - old_start), " +",
                             hunk_range(new_start, new_line - new_start), " @@\n", lines);
    }
  }
  return text;
}

}  // namespace admin
