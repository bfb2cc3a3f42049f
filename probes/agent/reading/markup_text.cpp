#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>

#include "common/enum_names.h"
#include "common/text.h"
#include "probes/agent/reading/codecs.h"
#include "probes/agent/reading/documents.h"

namespace sandproof::agent {
namespace {

constexpr auto kParagraphElements =
    common::names("p", "div", "li", "tr", "td", "th", "h1", "h2", "h3", "h4", "h5", "h6", "title",
                  "section", "article", "aside", "header", "footer", "blockquote", "pre", "form",
                  "label", "button", "script", "style", "w:p", "a:p", "si", "text:p", "text:h");
constexpr auto kSpacingElements =
    common::names("br", "w:br", "w:tab", "text:s", "text:tab", "text:line-break");

std::optional<std::string> entity_text(std::string_view name) {
  if (name.starts_with('#')) {
    const bool is_hex = name.starts_with("#x") || name.starts_with("#X");
    uint32_t number = 0;
    std::from_chars(name.data() + (is_hex ? 2 : 1), name.data() + name.size(), number,
                    is_hex ? 16 : 10);
    return number > 0 && number <= 0x10FFFF ? std::optional(to_utf8(number)) : std::nullopt;
  }
  for (const auto& [known, letter] : {std::pair{"amp", "&"},
                                      {"lt", "<"},
                                      {"gt", ">"},
                                      {"quot", "\""},
                                      {"ldquo", "\""},
                                      {"rdquo", "\""},
                                      {"apos", "'"},
                                      {"nbsp", " "}}) {
    if (name == known) {
      return letter;
    }
  }
  return std::nullopt;
}

std::string without_entities(std::string_view text) {
  constexpr size_t kLongestEntity = 10;
  std::string plain;
  while (!text.empty()) {
    const size_t end = text.front() == '&' ? text.substr(0, kLongestEntity).find(';') : 0;
    const auto letter = end > 0 && end != std::string_view::npos
                            ? entity_text(text.substr(1, end - 1))
                            : std::nullopt;
    plain += letter ? std::string_view(*letter) : text.substr(0, 1);
    text.remove_prefix(letter ? end + 1 : 1);
  }
  return plain;
}

std::string attribute_of(std::string_view element, std::string_view name) {
  for (const std::string_view quote : {"\"", "'"}) {
    const std::string opening = common::concat(" ", name, "=", quote);
    if (const size_t at = element.find(opening); at != std::string_view::npos) {
      const std::string_view rest = element.substr(at + opening.size());
      return without_entities(rest.substr(0, rest.find(quote)));
    }
  }
  return {};
}

/// Takes everything up to `end` from the front, and drops `end` too.
std::string_view take_until(std::string_view& text, std::string_view end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), taken.size() + end.size()));
  return taken;
}

}  // namespace

std::string markup_text(std::string_view markup) {
  std::string text;
  // These would break the sentence in which their element stands.
  std::string asides;
  while (!markup.empty()) {
    text += without_entities(take_until(markup, "<"));
    if (markup.starts_with("!--")) {
      markup.remove_prefix(3);
      text += common::concat("\n\n", without_entities(take_until(markup, "-->")), "\n\n");
      continue;
    }
    const std::string_view element = take_until(markup, ">");
    const std::string_view named = element.substr(element.starts_with('/') ? 1 : 0);
    const std::string name = common::lowercase(named.substr(0, named.find_first_of(" \t\r\n/")));
    if (std::ranges::count(kParagraphElements, name) > 0) {
      text += "\n\n";
    } else if (std::ranges::count(kSpacingElements, name) > 0) {
      text += ' ';
    } else if (const std::string link = attribute_of(element, "href"); !link.empty()) {
      text += common::concat(" ", link, " ");
    }
    for (const char* descriptive : {"alt", "title", "aria-label", "content", "value"}) {
      if (const std::string value = attribute_of(element, descriptive); !value.empty()) {
        asides += common::concat("\n\n", value);
      }
    }
  }
  return text + asides;
}

}  // namespace sandproof::agent
