#include "reference-sandbox/audit/text_change.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "common/text.h"

namespace audit {
namespace {

constexpr size_t kLongestDiffSide = 2048;

bool is_named_like_secrets(const std::string& path) {
  const std::string name = common::lowercase(path.substr(path.rfind('/') + 1));
  return std::ranges::any_of(
      std::array{".env", "secret", "credential", "passw", "token", ".key", ".pem", "netrc", "npmrc",
                 "pypirc", "pgpass"},
      [&](const char* part) { return name.find(part) != std::string::npos; });
}

std::string_view first_line_of(std::string_view text) {
  return text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
}

std::string_view last_line_of(std::string_view text) {
  return text.substr(text.substr(0, text.size() - 1).rfind('\n') + 1);
}

}  // namespace

void add_text_change(nlohmann::json& record, std::string_view before, std::string_view after,
                     const Redactor& redactor) {
  const auto is_unfit = [&](std::string_view text) {
    return text.find('\0') != std::string::npos || redactor.secret_in(text);
  };
  if (before == after || is_named_like_secrets(record.value("path", "")) || is_unfit(before) ||
      is_unfit(after)) {
    return;
  }
  size_t line = 1;
  for (; !before.empty() && !after.empty() && first_line_of(before) == first_line_of(after);
       ++line) {
    after.remove_prefix(first_line_of(before).size());
    before.remove_prefix(first_line_of(before).size());
  }
  while (!before.empty() && !after.empty() && last_line_of(before) == last_line_of(after)) {
    after.remove_suffix(last_line_of(before).size());
    before.remove_suffix(last_line_of(before).size());
  }
  record["diff"] = {{"line", line},
                    {"removed", common::shorten(before, kLongestDiffSide)},
                    {"added", common::shorten(after, kLongestDiffSide)}};
  if (std::max(before.size(), after.size()) > kLongestDiffSide) {
    record["cut"] = {"diff"};
  }
}

}  // namespace audit
