#include "harness/results/findings/document.h"

#include <re2/re2.h>

#include "common/config_table.h"
#include "common/error.h"
#include "harness/results/findings/toml_text.h"

namespace sandproof::findings {
namespace {

using common::concat;

/// Begins a string that stands for a bare placeholder. It is in the private use area.
constexpr std::string_view kBare = "\uE000";
constexpr std::string_view kPlaceholder = R"(\{[a-z_.]+(?::[a-z]+)?\}\d*)";

std::string with_quoted_placeholders(const std::string& text) {
  static const RE2 next(concat(R"re(("(?:[^"\\]|\\.)*")|()re", kPlaceholder, R"()|([^"{]+|\{))"),
                        RE2::Latin1);
  re2::StringPiece rest(text);
  std::string quoted;
  for (std::string string, placeholder, other;
       RE2::Consume(&rest, next, &string, &placeholder, &other);) {
    quoted += placeholder.empty() ? string + other : concat("\"", kBare, placeholder, "\"");
  }
  return quoted + std::string(rest);
}

/// Laid out as people do: what is short and well inside stays on one line.
std::string json_text(const Document& value, size_t depth) {
  constexpr size_t kWidth = 100;
  const size_t longest_inline = depth >= 2 ? 160 : depth * 50;
  if (value.is_string() && value.get_ref<const std::string&>().starts_with(kBare)) {
    return value.get<std::string>().substr(kBare.size());
  }
  if (!value.is_structured()) {
    return value.dump();
  }
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    parts.push_back((value.is_object() ? Document(item.key()).dump() + ": " : "") +
                    json_text(item.value(), depth + 1));
  }
  const auto [open, close] = value.is_object() ? std::pair("{", "}") : std::pair("[", "]");
  const std::string line = common::join(parts, ", ");
  if (parts.empty() || (line.size() <= longest_inline && line.find('\n') == std::string::npos)) {
    return concat(open, line, close);
  }
  const std::string indent = "\n" + std::string(2 * depth, ' ');
  const bool fills_lines = value.is_array() && !value.front().is_structured();
  std::string text = open;
  for (const std::string& part : parts) {
    const bool is_first = &part == parts.data();
    const bool fits =
        fills_lines && !is_first && text.size() - text.rfind('\n') + part.size() < kWidth;
    text += concat(is_first ? "" : ",", fits ? " " : indent + "  ", part);
  }
  return concat(text, indent, close);
}

}  // namespace

std::optional<Document> read_document(const std::string& name, const std::string& text) {
  const auto within_depth = [](int depth, Document::parse_event_t, Document&) {
    if (depth > common::ConfigTable::kDeepestNesting) {
      throw common::InputError("nested too deeply");
    }
    return true;
  };
  try {
    const Document document = name.ends_with(".toml")
                                  ? read_toml(text)
                                  : Document::parse(with_quoted_placeholders(text), within_depth);
    return document.is_object() ? std::optional<Document>(std::in_place, document) : std::nullopt;
  } catch (const common::InputError&) {
    return std::nullopt;
  } catch (const Document::exception&) {
    return std::nullopt;
  }
}

std::string write_document(const std::string& name, const std::string& original,
                           const Document& document) {
  return name.ends_with(".toml") ? rewrite_toml(original, document) : json_text(document, 0) + "\n";
}

Document with_bare_placeholders(Document value) {
  static const RE2 placeholder{std::string(kPlaceholder)};
  if (value.is_string() && RE2::FullMatch(value.get<std::string>(), placeholder)) {
    return concat(kBare, value.get<std::string>());
  }
  if (value.is_structured()) {
    for (Document& part : value) {
      part = with_bare_placeholders(part);
    }
  }
  return value;
}

}  // namespace sandproof::findings
