#include "harness/cli/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "common/text.h"

namespace sandproof {

bool output_is_terminal() {
  const char* terminal = std::getenv("TERM");
  return ::isatty(STDOUT_FILENO) == 1 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

std::string styled(Style style, std::string_view text) {
  constexpr std::array kCodes = {1, 2, 32, 31, 33};
  static const bool colours = output_is_terminal() && std::getenv("NO_COLOR") == nullptr;
  return colours ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<size_t>(style)), text)
                 : std::string(text);
}

std::string verdict_label(Verdict verdict) {
  constexpr std::array kStyles = {Style::good, Style::bad, Style::doubtful, Style::faint,
                                  Style::bad};
  return styled(kStyles.at(static_cast<size_t>(verdict)),
                fmt::format("{:<12}", common::name_of(verdict)));
}

std::string labelled(std::string_view label, std::string_view text) {
  constexpr size_t kIndent = 13;
  constexpr size_t kWidth = 100;
  std::string lines = "  " + styled(Style::faint, fmt::format("{:<{}}", label, kIndent - 3));
  size_t column = kIndent - 1;
  for (const std::string& word : common::split(common::printable_line(text), ' ')) {
    if (column >= kIndent && column + 1 + word.size() > kWidth) {
      lines += "\n" + std::string(kIndent - 1, ' ');
      column = kIndent - 1;
    }
    lines += " " + word;
    column += 1 + word.size();
  }
  return lines + "\n";
}

}  // namespace sandproof
