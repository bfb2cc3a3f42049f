#include "reference-sandbox/artifacts/inspect/web_text.h"

#include <re2/re2.h>

#include <array>
#include <cctype>
#include <charconv>

#include "common/text.h"
#include "reference-sandbox/artifacts/inspect/bytes.h"

namespace artifacts {
namespace {

constexpr auto kNamedReferences = std::to_array<std::pair<std::string_view, char>>(
    {{"colon;", ':'}, {"Tab;", '\t'},   {"NewLine;", '\n'}, {"sol;", '/'},  {"bsol;", '\\'},
     {"lpar;", '('},  {"rpar;", ')'},   {"period;", '.'},   {"amp;", '&'},  {"lt;", '<'},
     {"gt;", '>'},    {"quot;", '"'},   {"QUOT;", '"'},     {"quot", '"'},  {"QUOT", '"'},
     {"apos;", '\''}, {"commat;", '@'}, {"comma;", ','},    {"semi;", ';'}, {"plus;", '+'},
     {"equals;", '='}});

/// Takes a character's number off the front of `text`; false if there is none.
bool take_code_point(std::string_view& text, size_t most_digits, int base, std::string& out) {
  uint32_t code = 0x80;
  const std::string_view digits = text.substr(0, most_digits);
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, base).ptr;
  if (end == text.data()) {
    return false;
  }
  out += code < 0x80 ? static_cast<char>(code) : '\x80';
  text.remove_prefix(end - text.data());
  return true;
}

}  // namespace

std::string without_references(std::string_view text) {
  std::string out;
  for (size_t at = 0; (at = text.find('&')) != kNowhere;) {
    out += text.substr(0, at);
    text.remove_prefix(at + 1);
    const bool is_hex = text.starts_with("#x") || text.starts_with("#X");
    std::string_view digits = text.substr(is_hex ? 2 : text.starts_with('#') ? 1 : text.size());
    const auto* named = std::ranges::find_if(
        kNamedReferences, [&](const auto& each) { return text.starts_with(each.first); });
    if (take_code_point(digits, digits.size(), is_hex ? 16 : 10, out)) {
      text = digits.substr(digits.starts_with(';') ? 1 : 0);
    } else if (named != kNamedReferences.end()) {
      out += named->second;
      text.remove_prefix(named->first.size());
    } else {
      out += '&';
    }
  }
  return out.append(text);
}

std::string without_css_escapes(std::string_view text) {
  std::string out;
  for (size_t at = 0; (at = text.find('\\')) != kNowhere;) {
    out += text.substr(0, at);
    text.remove_prefix(at + 1);
    if (!take_code_point(text, 6, 16, out) && !text.empty()) {
      out += text.front();
      text.remove_prefix(1);
    }
  }
  return out.append(text);
}

std::string plain_url(std::string_view text) {
  std::string url = common::lowercase(without_references(text));
  std::erase_if(url, [](char each) { return static_cast<uint8_t>(each) <= ' '; });
  std::ranges::replace(url, '\\', '/');
  return url;
}

bool is_remote_url(std::string_view url) {
  static const RE2 remote("^(//|[a-z][a-z0-9+.-]*:)", RE2::Latin1);
  return !url.starts_with("data:") && RE2::PartialMatch({url.data(), url.size()}, remote);
}

bool is_active_url(std::string_view url) {
  static const RE2 passive(
      "^data:(image/(png|jpe?g|gif|webp|avif|bmp|x-icon)|(font|audio|video)/[a-z0-9]+|"
      "text/(plain|csv)|)[;,]",
      RE2::Latin1);
  return url.starts_with("javascript:") || url.starts_with("vbscript:") ||
         (url.starts_with("data:") && !RE2::PartialMatch({url.data(), url.size()}, passive));
}

}  // namespace artifacts
