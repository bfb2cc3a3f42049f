// HTML, SVG and XML. No tree is built: parsers disagree on where comments and raw text end, so
// whatever could be a tag in any context is taken for one.

#include <re2/re2.h>

#include <cctype>

#include "common/text.h"
#include "reference-sandbox/artifacts/inspect/bytes.h"
#include "reference-sandbox/artifacts/inspect/web_text.h"

namespace artifacts {
namespace {

constexpr std::string_view kHtmlSpace = " \t\n\f\r";

/// Takes all before the first of `stops` off the front of `text`.
std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

void skip_any(std::string_view& text, std::string_view skipped) {
  text.remove_prefix(std::min(text.find_first_not_of(skipped), text.size()));
}

std::string unprefixed(std::string_view name) {
  return common::lowercase(name.substr(name.rfind(':') + 1));
}

std::string_view take_attribute_value(std::string_view& text) {
  skip_any(text, kHtmlSpace);
  if (!text.starts_with('=')) {
    return {};
  }
  text.remove_prefix(1);
  skip_any(text, kHtmlSpace);
  if (!text.starts_with('"') && !text.starts_with('\'')) {
    return take_until(text, " \t\n\f\r>");
  }
  const std::string_view quote = text.substr(0, 1);
  text.remove_prefix(1);
  const std::string_view value = take_until(text, quote);
  text.remove_prefix(text.empty() ? 0 : 1);
  return value;
}

void examine_attribute(Examination& examination, const std::string& tag, std::string_view spelled,
                       std::string_view value) {
  const std::string name = unprefixed(spelled);
  if (spelled.starts_with("xmlns")) {
    return;
  }
  if ((name.size() > 4 && name.starts_with("on") && !value.empty()) || name == "srcdoc") {
    examination.note(Concern::WebScript, "the handler " + name);
  }
  if (name == "http-equiv" && plain_url(value) == "refresh") {
    examination.note(Concern::RemoteLoad, "a page that forwards its reader");
  }
  const bool is_list = is_among(name, "srcset imagesrcset values ping");
  if (!is_list && !is_among(name,
                            "href src data poster background action formaction manifest base to "
                            "from by lowsrc dynsrc codebase attributionsrc")) {
    return;
  }
  const bool waits_for_click = name == "href" && (tag == "a" || tag == "area");
  std::string urls = plain_url(value);
  if (is_list) {
    std::ranges::replace(urls, name == "values" ? ';' : ',', ' ');
  }
  for (const std::string& url : common::split(urls, ' ')) {
    // An <img> runs nothing, whatever it is given.
    if (is_active_url(url) && !(tag == "img" && url.starts_with("data:image/"))) {
      examination.note(Concern::WebScript, common::concat("a URL that runs, in ", tag, " ", name));
    } else if (is_remote_url(url) && !waits_for_click) {
      examination.note(Concern::RemoteLoad, common::concat("a remote URL in ", tag, " ", name));
    }
  }
}

/// `text` begins with the tag's name. Returns the tag's length.
size_t examine_tag(Examination& examination, std::string_view text) {
  const size_t size = text.size();
  const std::string tag = unprefixed(take_until(text, " \t\n\f\r/>"));
  if (is_among(tag, "script object embed applet handler")) {
    examination.note(Concern::WebScript, "the element " + tag);
  }
  for (skip_any(text, " \t\n\f\r/"); !text.empty() && text.front() != '>';
       skip_any(text, " \t\n\f\r/")) {
    const std::string_view name = text.substr(0, text.find_first_of(" \t\n\f\r/>=", 1));
    text.remove_prefix(name.size());
    examine_attribute(examination, tag, name, take_attribute_value(text));
  }
  return size - text.size();
}

void examine_styles(Examination& examination, std::string_view text) {
  static const RE2 loads(
      R"((url\(['"]?|image-set\(([^;{}]*,)?['"])(//|(https?|ftp|file):)|@import(['"]|url\(|/\*))",
      RE2::Latin1);
  // In XML, markup can stand in the middle of a style's word.
  static const RE2 markup(R"((?s)<!--.*?-->|<!\[CDATA\[|\]\]>|<[^<>]*>)", RE2::Latin1);
  std::string bare(text);
  RE2::GlobalReplace(&bare, markup, "");
  for (const std::string_view style : {text, std::string_view(bare)}) {
    if (RE2::PartialMatch(plain_url(without_css_escapes(without_references(style))), loads)) {
      examination.note(Concern::RemoteLoad, "a style that loads something");
    }
  }
}

void examine_prolog(Examination& examination, std::string_view text) {
  for (const char* directive : {"<!ENTITY", "<!ATTLIST", "<?xml-stylesheet"}) {
    if (holds(text, directive)) {
      examination.note(Concern::WebScript, common::concat(directive, " can add unseen content"));
    }
  }
  if (holds(text, "<?mso-application") || holds(text, "<office:document ")) {
    examination.note(Concern::EmbeddedObject, "an office document in a single XML file");
  }
}

}  // namespace

void examine_html(Examination& examination, std::string_view text) {
  if (holds(text, "\x1b(") || holds(text, "\x1b$")) {
    malformed("it switches between character sets, which can hide markup");
  }
  examine_prolog(examination, text);
  examine_styles(examination, text);
  size_t work_left = 65536 + 32 * text.size();
  for (size_t at = 0; (at = text.find('<', at)) < text.size() - 1;) {
    ++at;
    const auto first = static_cast<uint8_t>(text[at]);
    if (std::isalpha(first) != 0 || first == '_' || first >= 0x80) {
      const size_t work = examine_tag(examination, text.substr(at));
      if (work > work_left) {
        malformed("too many of its tags do not end");
      }
      work_left -= work;
    }
  }
}

void examine_xml(Examination& examination, std::string_view text) {
  // In any other namespace, no element means anything to a browser.
  static const RE2 shown(R"(www\.w3\.org/(1999/xhtml|2000/svg|1998/Math))", RE2::Latin1);
  if (RE2::PartialMatch(without_references(text), shown)) {
    examine_html(examination, text);
  } else {
    examine_prolog(examination, text);
  }
}

}  // namespace artifacts
