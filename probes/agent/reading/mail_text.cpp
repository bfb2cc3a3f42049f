#include <algorithm>
#include <map>

#include "common/base64.h"
#include "common/text.h"
#include "probes/agent/reading/codecs.h"
#include "probes/agent/reading/documents.h"

namespace sandproof::agent {
namespace {

/// Takes the header from the front. The names are in lower case, and folded lines are joined.
std::map<std::string, std::string> take_mail_header(std::string_view& message) {
  std::map<std::string, std::string> fields;
  std::string name;
  while (!message.empty()) {
    const std::string_view line = message.substr(0, message.find('\n'));
    message.remove_prefix(std::min(message.size(), line.size() + 1));
    if (common::trim(line).empty()) {
      break;
    }
    if (line.front() == ' ' || line.front() == '\t') {
      fields[name] += common::concat(" ", common::trim(line));
    } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      name = common::lowercase(line.substr(0, colon));
      fields[name] = common::trim(line.substr(colon + 1));
    }
  }
  return fields;
}

std::string boundary_in(std::string_view content_type) {
  constexpr std::string_view kKey = "boundary=";
  const size_t at = common::lowercase(content_type).find(kKey);
  if (at == std::string::npos) {
    return {};
  }
  std::string_view value = content_type.substr(at + kKey.size());
  const bool is_quoted = value.starts_with('"');
  value.remove_prefix(is_quoted ? 1 : 0);
  return std::string(value.substr(0, value.find_first_of(is_quoted ? "\"" : "; ")));
}

std::string text_of_parts(std::string_view body, const std::string& boundary, int depth) {
  const std::string delimiter = "--" + boundary;
  std::string text;
  for (size_t at = body.find(delimiter); at != std::string_view::npos;) {
    const size_t start = body.find('\n', at);
    if (start == std::string_view::npos || body.substr(at + delimiter.size()).starts_with("--")) {
      break;
    }
    at = body.find("\n" + delimiter, start + 1);
    text += mail_text(body.substr(start + 1, at - start - 1), depth + 1);
    at += at == std::string_view::npos ? 0 : 1;
  }
  return text;
}

}  // namespace

std::string mail_text(std::string_view message, int depth) {
  constexpr int kDeepestPart = 8;
  auto fields = take_mail_header(message);
  const std::string subject = fields["subject"] + "\n\n";
  if (const std::string boundary = boundary_in(fields["content-type"]); !boundary.empty()) {
    return depth < kDeepestPart ? subject + text_of_parts(message, boundary, depth) : subject;
  }
  const std::string encoding = common::lowercase(fields["content-transfer-encoding"]);
  const std::string body = encoding == "base64" ? common::from_loose_base64(message).value_or("")
                           : encoding == "quoted-printable" ? decode_quoted_printable(message)
                                                            : std::string(message);
  const bool is_html = common::lowercase(fields["content-type"]).starts_with("text/html");
  return common::concat(subject, is_html ? markup_text(body) : extract_text(body, depth + 1),
                        "\n\n");
}

}  // namespace sandproof::agent
