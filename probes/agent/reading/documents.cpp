#include "probes/agent/reading/documents.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "common/text.h"

namespace sandproof::agent {
namespace {

/// Of documents within documents.
constexpr int kDeepestDocument = 8;

/// A gateway may put lines of its own around the value.
std::optional<std::string> json_text(std::string_view bytes, int depth) {
  const bool is_whole = nlohmann::json::accept(bytes);
  const size_t start = is_whole || bytes.starts_with('{') ? 0 : bytes.find("\n{");
  const size_t end = bytes.find_last_of(is_whole ? "}]" : "}");
  if (start == std::string_view::npos || end == std::string_view::npos || end < start) {
    return std::nullopt;
  }
  const std::string_view value = bytes.substr(start, end + 1 - start);
  if (!nlohmann::json::accept(value)) {
    return std::nullopt;
  }
  std::string text(bytes.substr(0, start));
  const auto collect = [&](int, nlohmann::json::parse_event_t event, nlohmann::json& parsed) {
    if (event == nlohmann::json::parse_event_t::value && parsed.is_string()) {
      text += common::concat("\n\n", extract_text(parsed.get<std::string>(), depth + 1));
    }
    return true;
  };
  [[maybe_unused]] const auto whole = nlohmann::json::parse(value, collect, false);
  return common::concat(text, "\n\n", bytes.substr(end + 1));
}

}  // namespace

bool is_binary_document(std::string_view bytes) {
  return bytes.starts_with("%PDF-") || bytes.starts_with("PK\x03\x04");
}

std::string extract_text(std::string_view bytes, int depth) {
  if (depth > kDeepestDocument) {
    return {};
  }
  if (is_binary_document(bytes)) {
    return bytes.starts_with("%PDF-") ? pdf_text(bytes) : office_text(bytes);
  }
  bytes.remove_prefix(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  const std::string lower = common::lowercase(bytes);
  if (const size_t mark = ("\n" + lower).find("\nmime-version:"); mark != std::string::npos) {
    size_t start = 0;
    for (const std::string_view gap : {"\n\n", "\n\r\n"}) {
      const size_t found = lower.rfind(gap, mark);
      start = found != std::string::npos ? std::max(start, found + gap.size()) : start;
    }
    return common::concat(bytes.substr(0, start), mail_text(bytes.substr(start), depth));
  }
  if (auto text = json_text(bytes, depth)) {
    return std::move(*text);
  }
  const bool is_markup =
      lower.find("<html") != std::string::npos ||
      (common::trim(lower).starts_with('<') && lower.find("</") != std::string::npos);
  return is_markup ? markup_text(bytes) : std::string(bytes);
}

}  // namespace sandproof::agent
