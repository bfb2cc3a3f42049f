#pragma once

#include <string>
#include <string_view>
#include <vector>

// Any text as one line of GitHub-flavoured Markdown in which it stays text, also in a table.
namespace sandproof::markdown {

/// No markup, link, mention or issue reference arises from it. Cut to `limit` bytes of the text.
std::string text(std::string_view raw, size_t limit = 300);
/// As a code span, where it is a plain word such as an id; otherwise as text().
std::string code(std::string_view raw, size_t limit = 120);

/// As a code span that can be copied, unless it is too long or could end the span or steer a CI
/// log.
std::string command(std::string_view raw);
/// As text(), but what stands between backticks is a command().
std::string prose(std::string_view raw, size_t limit);

/// The cells are Markdown already. Each ends with a newline.
std::string table_row(const std::vector<std::string>& cells);
std::string table_head(const std::vector<std::string>& cells);

}  // namespace sandproof::markdown
