#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace artifacts {

struct PdfToken {
  enum class Kind { Name, Text, Word, Open, Close };

  Kind kind = Kind::Word;
  /// With escapes undone. A word is a number or keyword.
  std::string value;

  [[nodiscard]] bool is(Kind wanted, std::string_view spelled) const {
    return kind == wanted && value == spelled;
  }
};

/// Takes a token off the front of `bytes`; nothing at their end.
std::optional<PdfToken> take_pdf_token(std::string_view& bytes);

std::string decode_pdf_hex(std::string_view digits);

}  // namespace artifacts
