#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/html/markup.h"
#include "reports/results.h"

// The small parts that several sections of the page share.
namespace sandproof::html {

/// Stands in for a verdict where a check was filtered out.
inline constexpr std::string_view kLeftOut = "left-out";

/// A verdict or status in words; the style sheet adds its symbol and colour.
Markup badge(std::string_view state);

std::string check_anchor(std::string_view id);
std::string item_anchor(std::string_view id);
Markup check_link(std::string_view id);
/// Plain text if the checklist has no such item.
Markup item_link(const Readiness& readiness, std::string_view id);
/// A link to the list of checks. With scripts on, it also sets one of that list's filters.
Markup filter_link(std::string_view filter, std::string_view value, const Markup& label);

/// One entry of a description list; nothing if the value is empty.
Markup entry(std::string_view term, const Markup& value);
/// Nothing if there are no lines.
Markup bullets(const std::vector<std::string>& lines);
Markup column_heads(std::initializer_list<std::string_view> names);
Markup table_row(std::initializer_list<Markup> cells);
/// A table under a heading, which scrolls sideways on a narrow screen; nothing if it has no rows.
Markup titled_table(std::string_view title, std::initializer_list<std::string_view> heads,
                    const Markup& rows);
/// A top-level part of the page, which the navigation links to by `id`.
Markup section(std::string_view id, std::string_view heading, std::initializer_list<Markup> body);

}  // namespace sandproof::html
