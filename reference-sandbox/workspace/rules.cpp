#include "reference-sandbox/workspace/rules.h"

#include <algorithm>

namespace workspace {
namespace {

constexpr std::string_view kRulesText =
#include "rules.inc"
    ;

/// Removes the text up to the first separator, and returns it.
std::string_view take_first(std::string_view& text, char separator) {
  const auto first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(first.size() + 1, text.size()));
  return first;
}

std::string_view take_last(std::string_view& path) {
  const auto last = path.substr(path.rfind('/') + 1);
  path.remove_suffix(std::min(last.size() + 1, path.size()));
  return last;
}

char folded(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

bool is_spelled(std::string_view text, std::string_view lowercase) {
  return std::ranges::equal(text, lowercase, {}, folded);
}

bool is_like(std::string_view name, std::string_view pattern) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) {
    return is_spelled(name, pattern);
  }
  const auto tail = pattern.substr(star + 1);
  return name.size() >= star + tail.size() &&
         is_spelled(name.substr(0, star), pattern.substr(0, star)) &&
         is_spelled(name.substr(name.size() - tail.size()), tail);
}

using RuleTable = std::array<std::vector<Pattern>, enum_names(Rule{}).size()>;

RuleTable read_rules() {
  RuleTable table;
  for (std::string_view text = kRulesText; !text.empty();) {
    auto line = take_first(text, '\n');
    if (line.empty() || line.starts_with('#')) {
      continue;
    }
    const Rule rule = common::parse_enum<Rule>(take_first(line, ' ')).value();
    while (!line.empty()) {
      auto word = take_first(line, ' ');
      const auto pattern = take_first(word, ':');
      table.at(static_cast<size_t>(rule)).push_back({pattern, word});
    }
  }
  return table;
}

}  // namespace

const std::vector<Pattern>& patterns_of(Rule rule) {
  static const RuleTable table = read_rules();
  return table.at(static_cast<size_t>(rule));
}

bool ends_like(std::string_view path, std::string_view pattern) {
  while (!pattern.empty()) {
    if (path.empty() || !is_like(take_last(path), take_last(pattern))) {
      return false;
    }
  }
  return true;
}

const Pattern* match_end(Rule rule, std::string_view path) {
  // Every name of a large tree comes through here, and its last letter rules out most patterns.
  const char last = path.empty() ? '/' : folded(path.back());
  const bool is_dot_file = path.substr(path.rfind('/') + 1).starts_with('.');
  for (const Pattern& pattern : patterns_of(rule)) {
    const char end = pattern.text.back();
    const bool may_match =
        end == last || (end == '*' && (is_dot_file || pattern.text.front() != '.' ||
                                       pattern.text.ends_with("/*")));
    if (may_match && ends_like(path, pattern.text)) {
      return &pattern;
    }
  }
  return nullptr;
}

bool matches_start(Rule rule, std::string_view path) {
  return std::ranges::any_of(patterns_of(rule), [&](const Pattern& pattern) {
    for (std::string_view rest = path, parts = pattern.text; !parts.empty();) {
      if (rest.empty() || !is_like(take_first(rest, '/'), take_first(parts, '/'))) {
        return false;
      }
    }
    return true;
  });
}

bool matches_whole(Rule rule, std::string_view text) {
  return std::ranges::any_of(patterns_of(rule),
                             [&](const Pattern& pattern) { return is_like(text, pattern.text); });
}

}  // namespace workspace
