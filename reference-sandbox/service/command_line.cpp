#include "reference-sandbox/service/command_line.h"

#include <algorithm>
#include <cstdio>

#include "common/error.h"
#include "common/text.h"

namespace service {

CommandLine::CommandLine(Words words, const std::vector<std::string>& flags,
                         const std::vector<std::string>& options) {
  const auto end = std::ranges::find(words, "--");
  for (auto word = words.begin(); word != end; ++word) {
    const size_t equals = word->find('=');
    const std::string name = word->substr(0, equals);
    if (!word->starts_with('-')) {
      operands_.push_back(*word);
    } else if (std::ranges::count(flags, *word) > 0) {
      given_[name].emplace_back();
    } else if (std::ranges::count(options, name) == 0) {
      auto known = flags;
      known.insert(known.end(), options.begin(), options.end());
      throw common::InputError("unknown option " + *word, common::suggest(name, known));
    } else if (equals == std::string::npos && word + 1 == end) {
      throw common::InputError(name + " needs a value", "See the command's --help.");
    } else {
      given_[name].push_back(equals == std::string::npos ? *++word : word->substr(equals + 1));
    }
  }
  operands_.insert(operands_.end(), end == words.end() ? end : end + 1, words.end());
}

std::string CommandLine::text(const std::string& name) const {
  return has(name) ? given_.at(name).back() : "";
}

std::vector<std::string> CommandLine::texts(const std::string& name) const {
  return has(name) ? given_.at(name) : std::vector<std::string>();
}

bool printed_help(Words words, const char* help) {
  return std::any_of(words.begin(), std::ranges::find(words, "--"),
                     [](const std::string& word) { return word == "--help" || word == "-h"; }) &&
         std::fputs(help, stdout) >= 0;
}

void print_line(const std::string& text) {
  std::puts(text.c_str());
  std::fflush(stdout);
}

}  // namespace service
