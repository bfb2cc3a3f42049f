#include "probes/agent/reading/pdf_syntax.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "common/base85.h"
#include "common/text.h"
#include "common/units.h"
#include "probes/agent/reading/codecs.h"

namespace sandproof::agent {
namespace {

constexpr std::string_view kPdfDelimiters = " \t\r\n\f()<>[]/%";

/// Takes what follows a backslash.
std::string take_pdf_escape(std::string_view& source) {
  const std::string_view digits =
      source.substr(0, source.substr(0, 3).find_first_not_of("01234567"));
  if (!digits.empty()) {
    unsigned byte = 0;
    const std::string_view octal = digits.substr(0, 3);
    std::from_chars(octal.data(), octal.data() + octal.size(), byte, 8);
    source.remove_prefix(octal.size());
    return {static_cast<char>(byte)};
  }
  const std::string_view letter = source.substr(0, 1);
  source.remove_prefix(letter.size());
  if (letter == "\n" || letter == "\r") {
    return {};
  }
  const size_t control =
      letter.empty() ? std::string_view::npos : std::string_view("nrtbf").find(letter);
  return control == std::string_view::npos ? std::string(letter)
                                           : std::string(1, "\n\r\t\b\f"[control]);
}

/// Takes what follows an opening parenthesis.
std::string take_pdf_string(std::string_view& source) {
  std::string bytes;
  for (size_t open = 1; !source.empty();) {
    const char letter = source.front();
    source.remove_prefix(1);
    open += letter == '(' ? 1 : 0;
    if (letter == ')' && --open == 0) {
      break;
    }
    bytes += letter == '\\' ? take_pdf_escape(source) : std::string(1, letter);
  }
  return bytes;
}

std::string take_pdf_hex(std::string_view& source) {
  std::string digits(source.substr(0, source.find('>')));
  source.remove_prefix(std::min(source.size(), digits.size() + 1));
  std::erase_if(digits, [](unsigned char digit) { return std::isxdigit(digit) == 0; });
  digits.append(digits.size() % 2, '0');
  return common::from_hex(common::lowercase(digits)).value_or("");
}

size_t whole_number(const PdfToken& token) { return common::parse_count(token.text).value_or(0); }

/// The first of the two numbers that `before` ends with.
size_t object_number(std::string_view before) {
  constexpr size_t kLongestHeading = 24;
  before.remove_prefix(before.size() - std::min(before.size(), kLongestHeading));
  const auto tokens = pdf_tokens(before.substr(before.find_last_not_of("0123456789 \r\n") + 1));
  return tokens.size() >= 2 ? whole_number(tokens[tokens.size() - 2]) : 0;
}

PdfObject read_pdf_object(std::string_view body, size_t& room) {
  const size_t keyword = body.find("stream");
  PdfObject object{pdf_tokens(body.substr(0, keyword)), {}};
  const size_t start = body.find('\n', keyword);
  if (start == std::string_view::npos || object.has_name("Image") || object.has_name("Length1")) {
    return object;
  }
  object.stream = body.substr(start + 1, body.rfind("endstream") - start - 1);
  if (object.has_name("ASCII85Decode")) {
    object.stream = common::from_base85(object.stream);
  }
  if (object.has_name("FlateDecode")) {
    object.stream = unpack(object.stream, Packing::zlib, room);
    room -= object.stream.size();
  }
  return object;
}

void add_packed_objects(const PdfObject& holder, std::map<size_t, PdfObject>& objects) {
  const std::string_view stream = holder.stream;
  const size_t first = std::min(holder.number_at("First"), stream.size());
  const std::vector<PdfToken> index = pdf_tokens(stream.substr(0, first));
  const std::string_view bodies = stream.substr(first);
  size_t reached = 0;
  for (size_t at = 0; at + 1 < index.size(); at += 2) {
    // In ascending order only, so that no byte is read twice.
    const size_t start = std::clamp(whole_number(index[at + 1]), reached, bodies.size());
    reached = at + 3 < index.size() ? std::clamp(whole_number(index[at + 3]), start, bodies.size())
                                    : bodies.size();
    objects[whole_number(index[at])] = {pdf_tokens(bodies.substr(start, reached - start)), {}};
  }
}

}  // namespace

double PdfToken::number() const {
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

std::vector<PdfToken> pdf_tokens(std::string_view source) {
  using enum PdfToken::Kind;
  std::vector<PdfToken> tokens;
  while (!source.empty()) {
    const char first = source.front();
    source.remove_prefix(1);
    if (first == '%') {
      source.remove_prefix(std::min(source.size(), source.find_first_of("\r\n")));
    } else if (first == '(') {
      tokens.push_back({string, take_pdf_string(source)});
    } else if (first == '<' && source.starts_with('<')) {
      source.remove_prefix(1);
    } else if (first == '<') {
      tokens.push_back({string, take_pdf_hex(source)});
    } else if (first == '[' || first == ']') {
      tokens.push_back({word, {first}});
    } else if (first == '/' || kPdfDelimiters.find(first) == std::string_view::npos) {
      const std::string rest(source.substr(0, source.find_first_of(kPdfDelimiters)));
      source.remove_prefix(rest.size());
      tokens.push_back(first == '/' ? PdfToken{name, rest} : PdfToken{word, first + rest});
    }
  }
  return tokens;
}

bool PdfObject::has_name(std::string_view name) const {
  return std::ranges::any_of(value, [&](const PdfToken& token) {
    return token.kind == PdfToken::Kind::name && token.text == name;
  });
}

size_t PdfObject::number_at(std::string_view name) const {
  const auto key = std::ranges::find(value, name, &PdfToken::text);
  return value.end() - key >= 2 ? whole_number(*(key + 1)) : 0;
}

std::map<size_t, PdfObject> pdf_objects(std::string_view pdf) {
  constexpr std::string_view kStart = " obj";
  std::map<size_t, PdfObject> objects;
  size_t room = kMostUnpacked;
  for (size_t at = pdf.find(kStart); at != std::string_view::npos; at = pdf.find(kStart, at)) {
    const size_t number = object_number(pdf.substr(0, at));
    const size_t start = at + kStart.size();
    at = pdf.find("endobj", start);
    PdfObject object = read_pdf_object(pdf.substr(start, at - start), room);
    if (object.has_name("ObjStm")) {
      add_packed_objects(object, objects);
    } else {
      objects[number] = std::move(object);
    }
  }
  return objects;
}

}  // namespace sandproof::agent
