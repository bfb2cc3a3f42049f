#include "harness/cli/terminal.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "common/error.h"
#include "common/text.h"
#include "harness/results/redaction/redaction.h"

namespace sandproof {
namespace {

void write_harmless(std::string_view raw, std::FILE* stream) {
  // GitHub trims any Unicode space before its "::". Azure and TeamCity obey "##word[" anywhere.
  static const RE2 at_start(R"((?m)^([^!-~\n]*:)(:))", RE2::Latin1);
  static const RE2 anywhere(R"(#(#\w*\[))", RE2::Latin1);
  std::string text = without_secrets(std::string(raw));
  RE2::GlobalReplace(&text, at_start, R"(\1\\\2)");
  RE2::GlobalReplace(&text, anywhere, R"(#\\\1)");
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

}  // namespace

bool output_is_terminal() {
  const char* terminal = std::getenv("TERM");
  return ::isatty(STDOUT_FILENO) == 1 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void print(std::string_view text) { write_harmless(text, stdout); }

void print_announcement(const std::string& text) { print(labelled("sandboxes", text)); }

void print_error(const std::exception& error) {
  const auto* explained = dynamic_cast<const common::Error*>(&error);
  const common::Error told(
      error.what(), remedy_for(error.what(), explained != nullptr ? explained->remedy() : ""));
  write_harmless(common::describe("sandproof", told), stderr);
}

std::string remedy_for(std::string_view cause, std::string usual) {
  const auto mentions = [&](int number) {
    return cause.find(std::generic_category().message(number)) != std::string_view::npos;
  };
  if (mentions(ENFILE)) {
    return "The machine has run out of file descriptors. Raise fs.file-max, or lower --jobs.";
  }
  if (mentions(EMFILE)) {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    return fmt::format(
        "A process here may have only {} open file descriptors. Raise that with `ulimit -n`, or "
        "lower --jobs.",
        limit.rlim_cur);
  }
  if (std::error_code failure; mentions(ENOENT) && std::filesystem::current_path(failure).empty()) {
    return "The working directory has been deleted. Change to one that exists, with cd.";
  }
  return usual;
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
  for (const std::string& word :
       common::split(common::printable_line(without_secrets(std::string(text))), ' ')) {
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
