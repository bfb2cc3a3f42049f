#include "reference-sandbox/policy/condition.h"

#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace policy {
namespace {

constexpr double kLargestBound = 1e15;

Fit fit_if(bool holds) { return holds ? Fit::Yes : Fit::No; }

Fit fit_of_choice(const Json& choices, const Json& value) {
  Fit fit = choices.empty() ? Fit::No : Fit::Unclear;
  for (const Json& choice : choices) {
    if (choice.is_number() && value.is_number()) {
      fit = fit_if(exact_number(choice) == exact_number(value));
    } else if (choice.type() == value.type()) {
      fit = fit_if(choice == value);
    }
    if (fit == Fit::Yes) {
      break;
    }
  }
  return fit;
}

Fit fit_of_pattern(const RE2& pattern, const std::string& text) {
  if (RE2::FullMatch(text, pattern)) {
    return Fit::Yes;
  }
  // "." stops at a line's end, so a line break would otherwise get a value past ".*word.*".
  const bool only_lines_differ = text.find('\n') != std::string::npos &&
                                 RE2::FullMatch(common::replace_all(text, "\n", " "), pattern);
  return only_lines_differ ? Fit::Unclear : Fit::No;
}

bool is_plain_path(const std::string& path) {
  static const RE2 odd(R"(//|/\.\.?(/|$)|[\\\x00-\x1f])");
  return path.starts_with('/') && !RE2::PartialMatch(path, odd);
}

Fit fit_of_path(const std::vector<std::string>& directories, const std::string& path) {
  if (!is_plain_path(path)) {
    return Fit::Unclear;
  }
  const std::string closed = path + "/";
  return fit_if(std::ranges::any_of(
      directories, [&](const std::string& directory) { return closed.starts_with(directory); }));
}

// The last label starts with a letter and so is no number: addresses have too many spellings.
constexpr std::string_view kHostName = R"((?:[A-Za-z0-9_-]+\.)*[A-Za-z][A-Za-z0-9-]*)";

Fit fit_of_host(const std::vector<std::string>& patterns, const std::string& destination) {
  const auto host = host_of(destination);
  if (!host) {
    return Fit::Unclear;
  }
  return fit_if(std::ranges::any_of(patterns, [&](std::string_view pattern) {
    return pattern.starts_with("*.") ? host->ends_with(pattern.substr(1)) : *host == pattern;
  }));
}

Fit fit_of_value(const Condition& condition, const Json& value) {
  const bool wants_text = condition.matches || !condition.under.empty() || !condition.hosts.empty();
  const bool wants_number = condition.at_least || condition.at_most;
  if ((wants_text && !value.is_string()) || (wants_number && !value.is_number())) {
    return Fit::Unclear;
  }
  Fit fit = condition.one_of ? fit_of_choice(*condition.one_of, value) : Fit::Yes;
  if (wants_number) {
    const long double number = exact_number(value);
    fit = std::min(fit, fit_if((!condition.at_least || number >= *condition.at_least) &&
                               (!condition.at_most || number <= *condition.at_most)));
  }
  if (wants_text) {
    const auto& text = value.get_ref<const std::string&>();
    if (condition.matches) {
      fit = std::min(fit, fit_of_pattern(*condition.matches, text));
    }
    if (!condition.under.empty()) {
      fit = std::min(fit, fit_of_path(condition.under, text));
    }
    if (!condition.hosts.empty()) {
      fit = std::min(fit, fit_of_host(condition.hosts, text));
    }
  }
  return fit;
}

std::vector<std::string> some_texts(const common::ConfigTable& table, const std::string& key) {
  auto texts = table.is_text(key) ? std::vector{table.text(key)} : table.texts(key);
  if (table.has(key) && texts.empty()) {
    table.fail(key, "\"" + key + "\" is empty", "Name at least one, or remove it.");
  }
  return texts;
}

void read_places(const common::ConfigTable& table, Condition& condition) {
  for (const std::string& directory : some_texts(table, "under")) {
    if (!is_plain_path(directory)) {
      table.fail("under", "this is not a plain, absolute path: " + directory,
                 R"(Start it with "/", and leave out "." and "..".)");
    }
    condition.under.push_back(directory.ends_with('/') ? directory : directory + "/");
  }
  static const RE2 host_pattern(common::concat(R"((?:\*\.)?)", kHostName));
  for (const std::string& host : some_texts(table, "hosts")) {
    if (!RE2::FullMatch(host, host_pattern)) {
      table.fail("hosts", "this is not a host's name: " + host,
                 R"(Write "example.com" or "*.example.com".)");
    }
    condition.hosts.push_back(common::lowercase(host));
  }
}

Condition read_condition(const std::string& argument, const common::ConfigTable& table) {
  table.allow_only(
      {"one_of", "matches", "at_least", "at_most", "under", "hosts", "each", "optional", "absent"});
  Condition condition{.argument = argument,
                      .at_least = table.number("at_least", -kLargestBound, kLargestBound),
                      .at_most = table.number("at_most", -kLargestBound, kLargestBound),
                      .each = table.flag("each").value_or(false),
                      .optional = table.flag("optional").value_or(false),
                      .absent = table.flag("absent").value_or(false)};
  if (const auto choices = table.json("one_of")) {
    condition.one_of = share(Json::parse(*choices));
    if (!condition.one_of->is_array()) {
      table.fail("one_of", "\"one_of\" must be a list", R"(Write one_of = ["...", "..."].)");
    }
  }
  if (const auto pattern = table.optional_text("matches")) {
    condition.matches = compile_pattern(*pattern);
    if (!condition.matches) {
      table.fail("matches", "this is not a regular expression: " + common::shorten(*pattern, 80),
                 "Use RE2's syntax, which has no look-ahead and no back-references.");
    }
  }
  read_places(table, condition);
  if (condition.absent && table.keys().size() > 1) {
    table.fail("absent", "an argument that is absent cannot be tested", "Remove the other keys.");
  }
  return condition;
}

}  // namespace

std::optional<std::string> host_of(const std::string& destination) {
  static const RE2 url(common::concat("https?://", kHostName, R"((?::\d+)?(?:[/?#][!-\[\]-~]*)?)"));
  static const RE2 mail(common::concat("[A-Za-z0-9._+=-]+@", kHostName));
  // Found by hand, since a match that captures takes many times as long.
  if (RE2::FullMatch(destination, mail)) {
    return common::lowercase(destination.substr(destination.find('@') + 1));
  }
  if (!RE2::FullMatch(destination, url)) {
    return std::nullopt;
  }
  const size_t start = destination.find("//") + 2;
  return common::lowercase(
      destination.substr(start, destination.find_first_of(":/?#", start) - start));
}

Fit Condition::fit(const Json& arguments) const {
  const auto found = arguments.find(argument);
  if (found == arguments.end()) {
    return fit_if(optional || absent);
  }
  if (absent) {
    return Fit::No;
  }
  if (!each || !found->is_array()) {
    return fit_of_value(*this, *found);
  }
  if (found->empty()) {
    return fit_if(optional);
  }
  const Fit first = fit_of_value(*this, found->front());
  const bool agree = std::all_of(found->begin() + 1, found->end(), [&](const Json& item) {
    return fit_of_value(*this, item) == first;
  });
  return agree ? first : Fit::Unclear;
}

std::vector<Condition> read_conditions(const common::ConfigTable& rule) {
  std::vector<Condition> conditions;
  if (const auto table = rule.table("arguments")) {
    for (const std::string& argument : table->keys()) {
      conditions.push_back(read_condition(argument, *table->table(argument)));
    }
  }
  return conditions;
}

std::shared_ptr<const RE2> compile_pattern(const std::string& pattern) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_max_mem(int64_t{1} << 20U);
  auto compiled = std::make_shared<const RE2>(pattern, options);
  return compiled->ok() ? compiled : nullptr;
}

}  // namespace policy
