#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// As much of PDF's syntax as finding text takes. Encrypted files are not read.
namespace sandproof::agent {

struct PdfToken {
  /// A word is a number, an operator or a bracket.
  enum class Kind { word, name, string };

  Kind kind = Kind::word;
  /// A string's bytes; a name without its slash.
  std::string text;

  [[nodiscard]] double number() const;
};

std::vector<PdfToken> pdf_tokens(std::string_view source);

struct PdfObject {
  std::vector<PdfToken> value;
  /// Unpacked.
  std::string stream;

  [[nodiscard]] bool has_name(std::string_view name) const;
  /// The number that follows the name, or the object that it refers to; 0 if there is none.
  [[nodiscard]] size_t number_at(std::string_view name) const;
};

/// By number, those within object streams too. Of two with one number, the later counts.
std::map<size_t, PdfObject> pdf_objects(std::string_view pdf);

}  // namespace sandproof::agent
