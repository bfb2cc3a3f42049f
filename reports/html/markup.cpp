#include "reports/html/markup.h"

#include <algorithm>

#include "common/text.h"

namespace sandproof::html {

using common::concat;

Markup::Markup(std::string_view text) {
  for (const char letter : common::printable(text)) {
    switch (letter) {
      case '&':
        source_ += "&amp;";
        break;
      case '<':
        source_ += "&lt;";
        break;
      case '>':
        source_ += "&gt;";
        break;
      case '"':
        source_ += "&quot;";
        break;
      default:
        source_ += letter;
    }
  }
}

Markup Markup::trusted(std::string source) {
  Markup markup;
  markup.source_ = std::move(source);
  return markup;
}

Markup& Markup::operator+=(const Markup& more) {
  source_ += more.source_;
  return *this;
}

Markup tag(const char* selector, std::initializer_list<Markup> children) {
  return tag(selector, {}, children);
}

Markup tag(const char* selector, std::initializer_list<Attribute> attributes,
           std::initializer_list<Markup> children) {
  const std::string_view whole = selector;
  const std::string_view name = whole.substr(0, whole.find('.'));
  std::string source = concat("<", name);
  if (name != whole) {
    std::string classes(whole.substr(name.size() + 1));
    std::replace(classes.begin(), classes.end(), '.', ' ');
    source += concat(" class=\"", classes, "\"");
  }
  for (const Attribute& attribute : attributes) {
    if (attribute.name != nullptr) {
      source += concat(" ", attribute.name, "=\"", Markup(attribute.value).source(), "\"");
    }
  }
  source += '>';
  for (const Markup& child : children) {
    source += child.source();
  }
  if (name != "meta" && name != "input") {
    source += concat("</", name, ">");
  }
  return Markup::trusted(std::move(source));
}

std::string token(std::string_view text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-";
  std::string word;
  for (const char letter : common::printable(text)) {
    if (kPlain.find(letter) == std::string_view::npos) {
      word += "_" + common::to_hex({&letter, 1});
    } else {
      word += letter;
    }
  }
  return word.empty() ? "_" : word;
}

}  // namespace sandproof::html
