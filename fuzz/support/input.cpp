#include "fuzz/support/input.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "common/error.h"
#include "common/text.h"

namespace fuzz {

void require(bool holds, std::string_view property) {
  if (!holds) {
    std::fputs(common::concat("BROKEN PROPERTY: ", common::printable(property), "\n").c_str(),
               stderr);
    std::abort();
  }
}

std::vector<std::string_view> parts_of(std::string_view input, size_t fewest) {
  constexpr std::string_view kDivider = "\n%%\n";
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = input.find(kDivider)) != std::string_view::npos;) {
    parts.push_back(input.substr(0, end));
    input.remove_prefix(end + kDivider.size());
  }
  parts.push_back(input);
  parts.resize(std::max(parts.size(), fewest));
  return parts;
}

std::string tamper(std::string_view script, const std::vector<std::string>& pieces) {
  std::string text;
  const auto next = [&]() -> size_t {
    const uint8_t byte = script.empty() ? 0 : script.front();
    script.remove_prefix(script.empty() ? 0 : 1);
    return byte;
  };
  while (!script.empty()) {
    const auto letter = static_cast<char>(next());
    if (letter == '$') {
      text += pieces[(next() - 'a') % pieces.size()];
    } else if (letter == '~') {
      text.resize(text.size() - std::min(next(), text.size()));
    } else if (letter == '^' && !text.empty()) {
      char& victim = text[text.size() - 1 - next() % text.size()];
      victim = static_cast<char>(victim ^ next());
    } else {
      text += letter;
    }
  }
  return text;
}

void expect_load_or_complaint(std::string_view file, const std::function<void()>& load) {
  try {
    load();
  } catch (const common::InputError& error) {
    const std::string told = common::describe("program", error);
    require(std::string_view(error.what()).starts_with(file),
            "a complaint names the file: " + told);
    require(!error.remedy().empty(), "a complaint has a remedy: " + told);
    require(told == common::printable(told), "a complaint is safe to print");
  }
}

}  // namespace fuzz
