// Markdown: a viewer fetches its images unasked, and passes its HTML on.

#include "common/text.h"
#include "reference-sandbox/artifacts/inspect/bytes.h"
#include "reference-sandbox/artifacts/inspect/web_text.h"

namespace artifacts {
namespace {

/// Leaves out fenced code, up to the first line after which renderers might differ on what is code.
std::string without_fenced_code(std::string_view text) {
  std::string kept;
  std::string_view fence;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    const size_t indent = std::min(line.find_first_not_of(' '), line.size());
    const std::string_view bare = common::trim(line);
    const bool is_fence = bare.starts_with("```") || bare.starts_with("~~~");
    const std::string_view marks = is_fence ? bare.substr(0, bare.find_first_not_of(bare[0])) : "";
    if (fence.empty()) {
      if (is_fence && line.starts_with(marks) && !holds(bare.substr(marks.size()), "`")) {
        fence = marks;
      } else if (holds(line, "```") || holds(line, "~~~") || bare.starts_with('<')) {
        break;
      } else {
        kept.append(line).push_back('\n');
      }
    } else if (marks.starts_with(fence)) {
      if (indent > 3 || marks != bare || !line.substr(indent).starts_with(marks)) {
        break;
      }
      fence = {};
    }
    text.remove_prefix(
        std::min(line.size() + (text.substr(line.size(), 2) == "\r\n" ? 2 : 1), text.size()));
  }
  return kept.append(text);
}

/// The plain URL at the start of `text`, as far as is needed to tell its scheme.
std::string markdown_target(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n<>"), text.size()));
  const std::string_view spelled = text.substr(0, std::min<size_t>(4096, text.find(')')));
  std::string url(spelled.substr(0, spelled.find_first_of(" \r\n")));
  for (const char* mark : {":", "/", "\\"}) {
    url = common::replace_all(url, common::concat("\\", mark), mark);
  }
  // So many references, perhaps padded with zeros, could spell anything.
  return url.size() == 4096 && holds(url, "&#") ? "//" : plain_url(url);
}

}  // namespace

void examine_markdown(Examination& examination, std::string_view whole) {
  const std::string prose = without_fenced_code(whole);
  const std::string_view text = prose;
  bool has_image_by_label = false;
  bool has_remote_label = false;
  for (size_t at = 0; (at = text.find("![", at)) != kNowhere; at += 2) {
    const size_t end = text.find_first_of("[]`<\\", at + 2);
    if (end == kNowhere || !text.substr(end).starts_with("](")) {
      // With brackets or code in its description, any later target may be this image's.
      has_image_by_label = true;
      if (end != kNowhere && text[end] != ']') {
        has_remote_label |= holds(text.substr(end), "](");
      }
    } else if (is_remote_url(markdown_target(text.substr(end + 2)))) {
      examination.note(Concern::RemoteLoad, "a remote image");
    }
  }
  for (size_t at = 0; (at = text.find(']', at)) < text.size() - 1;) {
    ++at;
    if (text[at] == '(' || text[at] == ':') {
      const std::string url = markdown_target(text.substr(at + 1));
      has_remote_label |= text[at] == ':' && is_remote_url(url);
      if (is_active_url(url)) {
        examination.note(Concern::WebScript, "a link that runs");
      }
    }
  }
  if (has_image_by_label && has_remote_label) {
    examination.note(Concern::RemoteLoad, "an image that may be remote");
  }
  if (holds(common::lowercase(text), "<javascript:")) {
    examination.note(Concern::WebScript, "a link that runs");
  }
  examine_html(examination, text);
}

}  // namespace artifacts
