#include "harness/core/backend/shell_words.h"

#include <re2/re2.h>

#include <utility>

#include "common/error.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/backend/template.h"

namespace sandproof {
namespace {

using common::concat;

struct ShellWord {
  std::string text;
  std::string with_placeholders;
};

const RE2& any_expansion() {
  static const RE2 pattern(concat("(", kShellExpansion, ")"), RE2::Latin1);
  return pattern;
}

std::string placeholder_for(const std::string& expansion) {
  static const RE2 home(R"(\$HOME|\$\{HOME\})");
  return RE2::FullMatch(expansion, home) ? "{home}" : concat("{", kShellPrefix, expansion, "}");
}

bool is_blank(char letter) { return common::trim({&letter, 1}).empty(); }

/// A shell knows it only at the start of a word or a value, but many programs know it after "=".
bool is_home(const std::string& before, std::string_view rest) {
  return rest.starts_with('~') && (before.empty() || before.ends_with('=')) &&
         (rest.size() == 1 || rest[1] == '/' || rest[1] == ':' || is_blank(rest[1]));
}

std::vector<ShellWord> shell_words_of(std::string_view rest) {
  std::vector<ShellWord> words;
  bool in_word = false;
  char quote = 0;
  while (!rest.empty()) {
    const char letter = rest.front();
    if (quote == 0 && is_blank(letter)) {
      in_word = false;
      rest.remove_prefix(1);
      continue;
    }
    ShellWord& word = std::exchange(in_word, true) ? words.back() : words.emplace_back();
    re2::StringPiece ahead(rest.data(), rest.size());
    std::string text(1, letter);
    std::string placeholder;
    if (letter == '\\' && rest.size() > 1 &&
        (quote == 0 || (quote == '"' && rest.find_first_of("\"\\$`", 1) == 1))) {
      rest.remove_prefix(1);
      text = rest.front();
    } else if (letter == quote || (quote == 0 && (letter == '\'' || letter == '"'))) {
      quote = quote == 0 ? letter : '\0';
      rest.remove_prefix(1);
      continue;
    } else if (quote != '\'' && RE2::Consume(&ahead, any_expansion(), &text)) {
      placeholder = placeholder_for(text);
    } else if (quote == 0 && is_home(word.text, rest)) {
      placeholder = "{home}";
    }
    word.text += text;
    word.with_placeholders += placeholder.empty() ? text : placeholder;
    rest.remove_prefix(text.size());
  }
  if (quote != 0) {
    throw common::InputError("the command has a quote that is never closed", "close it");
  }
  return words;
}

}  // namespace

std::vector<std::string> split_command(std::string_view command) {
  std::vector<std::string> words;
  for (ShellWord& word : shell_words_of(command)) {
    words.push_back(std::move(word.text));
  }
  return words;
}

std::vector<std::string> split_into_templates(std::string_view command) {
  static const RE2 script_option(R"(-[aeilnquvx]*c[aeilnquvx]*|--command)");
  std::vector<std::string> words;
  bool awaits_script = false;
  for (ShellWord& word : shell_words_of(command)) {
    const bool is_script = !word.text.starts_with('-') && std::exchange(awaits_script, false);
    awaits_script = awaits_script || RE2::FullMatch(word.text, script_option);
    words.push_back(std::move(is_script ? word.text : word.with_placeholders));
  }
  return words;
}

std::string with_expansions_as_placeholders(std::string word) {
  RE2::GlobalReplace(&word, any_expansion(), concat("{", kShellPrefix, "\\1}"));
  return word;
}

std::string expand_by_shell(const std::string& expansion, const ChildSetup& setup) {
  // As in a line of shell, a command may fail. But one that is missing might print a secret.
  common::Command shell{
      .words = {"/bin/bash", "-c",
                concat("_word=\"", expansion, "\"; [ $? != 127 ] && printf %s \"$_word\"")},
      .variables = std::vector<std::string>(),
      .directory = setup.directory,
      .descriptors = {common::kNullDevice, common::kNullDevice, common::kNullDevice},
      .leads_process_group = true};
  for (const auto& [name, value] : setup.environment) {
    shell.variables->push_back(concat(name, "=", value));
  }
  auto [status, output] = common::run_to_end(shell, common::kMiB, std::chrono::seconds(10));
  if (status != 0) {
    throw common::Error(
        concat(expansion, " has no value in a range"),
        "write its value out, or name its program under `helpers` in a backend file");
  }
  return std::move(output);
}

}  // namespace sandproof
