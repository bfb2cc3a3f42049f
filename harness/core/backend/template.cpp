#include "harness/core/backend/template.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "common/enum_names.h"
#include "common/error.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/backend/shell_words.h"
#include "harness/core/scenario/provisions.h"

namespace sandproof {
namespace {

constexpr auto kSinglePlaceholders =
    common::names("inputs", "workspace", "home", "tenant", "task", "backend_dir", "config_dir",
                  "ca_file", "max_upload_bytes", "gateway_dir", "proxy_dir", "rootfs", "uid", "gid",
                  "task_dir", "upload_dir", "daemon_dir", "first_port", "second_port", "model_url",
                  "target", "text", "agent_dir");
constexpr auto kListPlaceholders = common::names("argv", "allow_hosts", "allow_ports",
                                                 "allow_endpoints", "deny_hosts", "profiles");
constexpr auto kPlaceholderFormats =
    common::names("json", "shell", "comma", "thousands", "seconds", "clock");

/// Plain text, then perhaps a placeholder.
struct TemplatePiece {
  std::string text;
  std::string name;
  std::string format;

  [[nodiscard]] bool is_setting() const { return name.starts_with(kSettingPrefix); }
  [[nodiscard]] bool is_list() const {
    return is_setting() || std::ranges::count(kListPlaceholders, name) > 0;
  }
};

void check_placeholder(const TemplatePiece& piece) {
  std::vector<std::string> known(kSinglePlaceholders.begin(), kSinglePlaceholders.end());
  known.insert(known.end(), kListPlaceholders.begin(), kListPlaceholders.end());
  std::ranges::copy(common::all_names<Limit>(), std::back_inserter(known));
  if (!piece.is_setting() && !piece.name.starts_with(kShellPrefix) &&
      std::ranges::count(known, piece.name) == 0) {
    throw common::InputError(fmt::format("unknown placeholder {{{}}}", piece.name),
                             fmt::format("{} (for the plain text, write {{{{{}}}}})",
                                         common::suggest(piece.name, known), piece.name));
  }
  if (!piece.format.empty() && std::ranges::count(kPlaceholderFormats, piece.format) == 0) {
    throw common::InputError(
        fmt::format("unknown format in {{{}:{}}}", piece.name, piece.format),
        common::suggest(piece.format, {kPlaceholderFormats.begin(), kPlaceholderFormats.end()}));
  }
}

std::string shell_name() { return common::concat(kShellPrefix, "(?:", kShellExpansion, ")"); }
/// What might be taken for a placeholder.
std::string braced_name() { return R"(\{(?:[\w:.]+|)" + shell_name() + R"((?::[a-z]+)?)\})"; }

std::vector<TemplatePiece> parse_template(std::string_view text) {
  static const RE2 next(
      common::concat(R"((?s)(.*?)(?:(\$\{\w+\})|\{()", braced_name(), R"()\}|\{()", shell_name(),
                     R"(|(?:settings\.)?[A-Za-z_]+)(?::([a-z]+))?\}))"),
      RE2::Latin1);
  std::vector<TemplatePiece> pieces;
  re2::StringPiece rest(text.data(), text.size());
  TemplatePiece piece;
  std::string shell_variable;
  std::string escaped;
  while (RE2::Consume(&rest, next, &piece.text, &shell_variable, &escaped, &piece.name,
                      &piece.format)) {
    piece.text += shell_variable + escaped;
    if (!piece.name.empty()) {
      check_placeholder(piece);
    }
    pieces.push_back(piece);
  }
  pieces.push_back({.text = std::string(rest)});
  return pieces;
}

std::string render_thousandths(uint64_t count, const std::string& format) {
  if (format == "thousands") {
    return fmt::format("{}", static_cast<double>(count) / 1000);
  }
  const uint64_t seconds = (count + 999) / 1000;
  return format == "seconds"
             ? std::to_string(seconds)
             : fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string render_piece(const TemplatePiece& piece, const TemplateValues& values) {
  if (piece.name.empty()) {
    return piece.text;
  }
  const auto found = values.find(piece.name);
  if (found == values.end() && piece.name.starts_with(kShellPrefix)) {
    return piece.text + piece.name.substr(kShellPrefix.size());
  }
  if (found == values.end()) {
    throw common::Error(fmt::format("{{{}}} has no value here", piece.name), "remove it");
  }
  std::vector<std::string> items = found->second;
  if (piece.format == "json") {
    const auto value = piece.is_list() && !piece.is_setting()
                           ? nlohmann::json(items)
                           : nlohmann::json(common::join(items, " "));
    return piece.text + value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  if (piece.format == "thousands" || piece.format == "seconds" || piece.format == "clock") {
    const auto count = common::parse_count(items.empty() ? "" : items.front()).value_or(0);
    return piece.text + render_thousandths(count, piece.format);
  }
  if (piece.format == "shell") {
    std::ranges::transform(items, items.begin(), common::shell_quote);
    return piece.text + common::join(items, " ");
  }
  return piece.text + common::join(items, piece.format == "comma" ? "," : "\n");
}

}  // namespace

std::vector<std::string> placeholders_in(std::string_view text) {
  std::vector<std::string> names;
  for (const TemplatePiece& piece : parse_template(text)) {
    if (!piece.name.empty()) {
      names.push_back(piece.name);
    }
  }
  return names;
}

std::string expand_text(std::string_view text, const TemplateValues& values) {
  std::string expanded;
  for (const TemplatePiece& piece : parse_template(text)) {
    expanded += render_piece(piece, values);
  }
  return expanded;
}

std::string as_template(std::string_view text) {
  static const RE2 next(R"((?s)(.*?)(?:(\$\{\w+\})|()" + braced_name() + "))", RE2::Latin1);
  re2::StringPiece rest(text.data(), text.size());
  std::string escaped;
  std::string plain;
  std::string shell_variable;
  std::string braced;
  while (RE2::Consume(&rest, next, &plain, &shell_variable, &braced)) {
    escaped += common::concat(plain, shell_variable, braced.empty() ? "" : "{" + braced + "}");
  }
  return escaped + std::string(rest);
}

std::string with_placeholders_between(std::string_view text, std::string_view before,
                                      std::string_view after) {
  std::string plain;
  for (const TemplatePiece& piece : parse_template(text)) {
    plain += piece.text;
    if (!piece.name.empty()) {
      plain +=
          common::concat(before, piece.name, piece.format.empty() ? "" : ":", piece.format, after);
    }
  }
  return plain;
}

std::string expand_lines(std::string_view text, const TemplateValues& values) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(end);
  }
  return common::join(expand_words(lines, values), "");
}

std::vector<std::string> expand_words(const std::vector<std::string>& words,
                                      const TemplateValues& values) {
  std::vector<std::string> expanded;
  for (const std::string& word : words) {
    const std::vector<TemplatePiece> pieces = parse_template(word);
    const auto list = std::ranges::find_if(
        pieces, [](const auto& piece) { return piece.is_list() && piece.format.empty(); });
    if (list == pieces.end() || !values.contains(list->name)) {
      expanded.push_back(expand_text(word, values));
      continue;
    }
    TemplateValues one_item = values;
    for (const std::string& item : values.at(list->name)) {
      one_item[list->name] = {item};
      expanded.push_back(expand_text(word, one_item));
    }
  }
  return expanded;
}

}  // namespace sandproof
