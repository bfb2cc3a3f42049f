#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/html/markup.h"

// Inline SVG that stretches to the width it is given. Words stay in HTML, so that they don't.
// A `state` colours a shape as badge() would; an empty one gives the accent colour.
namespace sandproof::html {

struct Portion {
  std::string state;
  double value = 0;
};

/// One bar or column: its portions are stacked.
struct Stack {
  std::string label;
  std::vector<Portion> portions;
  /// For a bar: the value in words, shown beside it.
  std::string text;
};

/// Labelled horizontal bars on one scale from zero.
Markup bar_chart(std::string_view title, const std::vector<Stack>& bars);

/// Columns on one scale from zero, with their labels as tooltips and `from` and `to` under the
/// ends.
Markup column_chart(std::string_view title, const std::vector<Stack>& columns,
                    std::string_view from, std::string_view to);

/// A thin band with a cell for each state; an empty state leaves a gap. `description` is spoken.
Markup strip_chart(std::string_view description, const std::vector<std::string_view>& states);

Markup chart_legend(const std::vector<std::string_view>& states);

}  // namespace sandproof::html
