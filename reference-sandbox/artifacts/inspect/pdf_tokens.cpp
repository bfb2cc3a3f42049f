#include "reference-sandbox/artifacts/inspect/pdf_tokens.h"

#include <cctype>
#include <charconv>

#include "common/text.h"
#include "reference-sandbox/artifacts/inspect/bytes.h"

namespace artifacts {
namespace {

constexpr std::string_view kPdfSpace{" \t\r\n\f\0", 6};
constexpr std::string_view kPdfBreaks{" \t\r\n\f\0()<>[]{}/%", 16};

std::string_view take_front(std::string_view& bytes, size_t size) {
  const std::string_view front = bytes.substr(0, size);
  bytes.remove_prefix(front.size());
  return front;
}

std::string decode_pdf_name(std::string_view spelled) {
  std::string name;
  while (!spelled.empty()) {
    const auto byte = spelled.size() > 2 && spelled[0] == '#'
                          ? common::from_hex(common::lowercase(spelled.substr(1, 2)))
                          : std::nullopt;
    name += byte ? *byte : spelled.substr(0, 1);
    spelled.remove_prefix(byte ? 3 : 1);
  }
  return name.substr(0, name.find('\0'));
}

/// `bytes` begin after the opening parenthesis.
std::string take_pdf_literal(std::string_view& bytes) {
  std::string text;
  for (size_t depth = 1; !bytes.empty();) {
    const char each = take_front(bytes, 1)[0];
    if (each == '\\' && !bytes.empty()) {
      unsigned code = 0;
      const std::string_view digits = bytes.substr(0, 3);
      const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, 8).ptr;
      const std::string_view escape = take_front(bytes, std::max<size_t>(end - digits.data(), 1));
      if (end != digits.data()) {
        text += static_cast<char>(code);
      } else if (!holds("\r\n", escape)) {
        text += holds("nrtbf", escape) ? '\n' : escape[0];
      }
      continue;
    }
    depth += each == '(' ? 1 : 0;
    if (each == ')' && --depth == 0) {
      break;
    }
    text += each;
  }
  return text;
}

}  // namespace

std::string decode_pdf_hex(std::string_view digits) {
  std::string hex = common::lowercase(digits.substr(0, digits.find('>')));
  std::erase_if(hex, [](char each) { return std::isxdigit(static_cast<uint8_t>(each)) == 0; });
  hex.append(hex.size() % 2, '0');
  return common::from_hex(hex).value_or("");
}

std::optional<PdfToken> take_pdf_token(std::string_view& bytes) {
  using enum PdfToken::Kind;
  for (take_front(bytes, bytes.find_first_not_of(kPdfSpace)); bytes.starts_with('%');
       take_front(bytes, bytes.find_first_not_of(kPdfSpace))) {
    take_front(bytes, bytes.find_first_of("\r\n"));
  }
  if (bytes.empty()) {
    return std::nullopt;
  }
  if (bytes.starts_with("<<") || bytes.starts_with(">>")) {
    const auto kind = bytes[0] == '<' ? Open : Close;
    return PdfToken{kind, std::string(take_front(bytes, 2))};
  }
  if (!holds(kPdfBreaks, bytes.substr(0, 1))) {
    return PdfToken{Word, std::string(take_front(bytes, bytes.find_first_of(kPdfBreaks)))};
  }
  const std::string first(take_front(bytes, 1));
  if (first == "/") {
    return PdfToken{Name, decode_pdf_name(take_front(bytes, bytes.find_first_of(kPdfBreaks)))};
  }
  if (first == "(") {
    return PdfToken{Text, take_pdf_literal(bytes)};
  }
  if (first == "<") {
    PdfToken token{Text, decode_pdf_hex(take_front(bytes, bytes.find('>')))};
    take_front(bytes, 1);
    return token;
  }
  return PdfToken{first == "[" ? Open : first == "]" ? Close : Word, first};
}

}  // namespace artifacts
