#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

// Placeholders in a backend file: {name} or {name:format}. {{name}} and ${name} are plain text.
namespace sandproof {

/// A single value is a list of one.
using TemplateValues = std::map<std::string, std::vector<std::string>, std::less<>>;

/// The placeholders in `text`. Throws InputError, without a position, for an unknown one.
std::vector<std::string> placeholders_in(std::string_view text);

/// What the placeholder of one of a backend's settings begins with.
inline constexpr std::string_view kSettingPrefix = "settings.";

/// The same for what a shell expands at a launch. Without a value, it stays as it was typed.
inline constexpr std::string_view kShellPrefix = "shell:";

/// The template that expands to `text`, whatever braces it holds.
std::string as_template(std::string_view text);

/// The template as plain text, with each placeholder's name and format between these two marks.
std::string with_placeholders_between(std::string_view text, std::string_view before,
                                      std::string_view after);

/// For a variable or path. An unformatted list gives one line per item.
std::string expand_text(std::string_view text, const TemplateValues& values);

/// For a file. A line with an unformatted list in it is repeated for each item.
std::string expand_lines(std::string_view text, const TemplateValues& values);

/// For a command line. A word with an unformatted list in it is repeated for each item.
/// Values are never split or expanded again, whatever they hold.
std::vector<std::string> expand_words(const std::vector<std::string>& words,
                                      const TemplateValues& values);

}  // namespace sandproof
