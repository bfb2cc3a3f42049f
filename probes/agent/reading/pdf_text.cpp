#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

#include "common/units.h"
#include "probes/agent/reading/codecs.h"
#include "probes/agent/reading/documents.h"
#include "probes/agent/reading/pdf_syntax.h"

namespace sandproof::agent {
namespace {

uint32_t big_endian(std::string_view bytes) {
  uint32_t number = 0;
  for (const unsigned char byte : bytes) {
    number = (number << 8U) | byte;
  }
  return number;
}

/// What the codes of a font mean, as its ToUnicode map says.
class FontCodes {
 public:
  FontCodes() = default;
  explicit FontCodes(std::string_view map) {
    const std::vector<PdfToken> tokens = pdf_tokens(map);
    auto start = tokens.begin();
    for (auto token = tokens.begin(); token != tokens.end(); ++token) {
      if (token->text == "beginbfchar" || token->text == "beginbfrange") {
        start = token + 1;
      } else if (token->text == "endbfchar" || token->text == "endbfrange") {
        token->text == "endbfchar" ? add_singles({start, token}) : add_ranges({start, token});
        start = token;
      }
    }
  }

  [[nodiscard]] std::string text_of(std::string_view codes) const {
    std::string text;
    for (size_t at = 0; at < codes.size(); at += width_) {
      const uint32_t code = big_endian(codes.substr(at, width_));
      const auto known = letters_.find(code);
      text += known != letters_.end() ? known->second : to_utf8(code);
    }
    return text;
  }

 private:
  void add(const PdfToken& first, uint32_t step, std::string_view utf16, uint32_t shift) {
    width_ = std::clamp<size_t>(first.text.size(), 1, 2);
    std::string& letters = letters_[big_endian(first.text) + step] = "";
    for (size_t at = 0; at < std::min<size_t>(utf16.size(), 8); at += 2) {
      letters += to_utf8(big_endian(utf16.substr(at, 2)) + (at + 2 >= utf16.size() ? shift : 0));
    }
  }

  void add_singles(std::span<const PdfToken> rest) {
    for (; rest.size() >= 2; rest = rest.subspan(2)) {
      add(rest[0], 0, rest[1].text, 0);
    }
  }

  void add_ranges(std::span<const PdfToken> rest) {
    while (rest.size() >= 3) {
      size_t used = 3;
      if (rest[2].kind == PdfToken::Kind::string) {
        const uint32_t last = big_endian(rest[1].text) - big_endian(rest[0].text);
        for (uint32_t step = 0; step <= last && room_ > 0; ++step, --room_) {
          add(rest[0], step, rest[2].text, step);
        }
      } else {
        for (; used < rest.size() && rest[used].kind == PdfToken::Kind::string; ++used) {
          add(rest[0], static_cast<uint32_t>(used - 3), rest[used].text, 0);
        }
        ++used;
      }
      rest = rest.subspan(std::min(used, rest.size()));
    }
  }

  size_t width_ = 1;
  /// A range of a few bytes could otherwise fill the memory.
  size_t room_ = 4096;
  std::map<uint32_t, std::string> letters_;
};

using Fonts = std::map<std::string, FontCodes>;

/// By the names that the pages give them.
Fonts mapped_fonts(const std::map<size_t, PdfObject>& objects) {
  constexpr size_t kMostFonts = 64;
  Fonts fonts;
  for (const auto& [number, object] : objects) {
    const std::vector<PdfToken>& value = object.value;
    for (size_t at = 0; at + 3 < value.size() && fonts.size() < kMostFonts; ++at) {
      const auto font = objects.find(common::parse_count(value[at + 1].text).value_or(0));
      if (value[at].kind != PdfToken::Kind::name || value[at + 3].text != "R" ||
          font == objects.end() || fonts.contains(value[at].text)) {
        continue;
      }
      const size_t map = font->second.number_at("ToUnicode");
      if (map != 0 && objects.contains(map)) {
        fonts[value[at].text] = FontCodes(objects.at(map).stream);
      }
    }
  }
  return fonts;
}

std::string drawn_text(std::string_view content, const Fonts& fonts) {
  // In thousandths of the font's size: a wider gap between two strings is a space.
  constexpr double kWordGap = 180;
  const FontCodes plain;
  const FontCodes* font = &plain;
  const std::vector<PdfToken> tokens = pdf_tokens(content);
  std::string text;
  std::string baseline;
  bool in_text = false;
  bool in_array = false;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const PdfToken& token = tokens[at];
    const std::string& word = token.text;
    if (token.kind != PdfToken::Kind::word) {
      text += token.kind == PdfToken::Kind::string && in_text ? font->text_of(word) : "";
    } else if (word == "BT" || word == "ET") {
      in_text = word == "BT";
    } else if (word == "[" || word == "]") {
      in_array = word == "[";
    } else if (word == "Tf" && at >= 2) {
      const auto chosen = fonts.find(tokens[at - 2].text);
      font = chosen != fonts.end() ? &chosen->second : &plain;
    } else if (word == "Tm" && at >= 1) {
      text += std::exchange(baseline, tokens[at - 1].text) != tokens[at - 1].text ? " " : "";
    } else if (word == "T*" || word == "'" || (in_array && token.number() < -kWordGap) ||
               ((word == "Td" || word == "TD") && at >= 1 &&
                std::abs(tokens[at - 1].number()) > 0)) {
      text += ' ';
    }
  }
  return text;
}

}  // namespace

std::string pdf_text(std::string_view pdf) {
  const std::map<size_t, PdfObject> objects = pdf_objects(pdf);
  const Fonts fonts = mapped_fonts(objects);
  std::string text;
  for (const auto& [number, object] : objects) {
    if (object.stream.find("BT") != std::string::npos && !object.has_name("XRef")) {
      text += drawn_text(object.stream, fonts) + "\n\n";
    }
  }
  return text;
}

}  // namespace sandproof::agent
