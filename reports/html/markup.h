#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace sandproof::html {

/// A piece of a page. Text converts to it by being escaped, so forgetting to escape is impossible.
class Markup {
 public:
  Markup() = default;
  Markup(std::string_view text);
  Markup(const std::string& text) : Markup(std::string_view(text)) {}
  Markup(const char* text) : Markup(std::string_view(text)) {}
  /// Only for what is compiled into the program.
  static Markup trusted(std::string source);

  Markup& operator+=(const Markup& more);
  [[nodiscard]] bool empty() const { return source_.empty(); }
  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  std::string source_;
};

struct Attribute {
  /// A null name leaves the attribute out.
  const char* name;
  std::string_view value;
};

/// An element. `selector` is its name and classes, as in "p.note.wide".
Markup tag(const char* selector, std::initializer_list<Markup> children);
Markup tag(const char* selector, std::initializer_list<Attribute> attributes,
           std::initializer_list<Markup> children);

/// Any text as a word that is safe in an id, a fragment or a list. Different texts stay different.
std::string token(std::string_view text);

}  // namespace sandproof::html
