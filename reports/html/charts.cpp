#include "reports/html/charts.h"

#include <algorithm>
#include <cmath>

#include "common/text.h"
#include "reports/wording.h"

namespace sandproof::html {
namespace {

/// The length of a chart's scale, in its own units.
constexpr double kChartScale = 1000;

double drawable(double value) { return std::isfinite(value) ? std::max(value, 0.0) : 0; }

double tallest_stack(const std::vector<Stack>& stacks) {
  double tallest = 0;
  for (const Stack& stack : stacks) {
    double sum = 0;
    for (const Portion& portion : stack.portions) {
      sum += drawable(portion.value);
    }
    tallest = std::max(tallest, sum);
  }
  return tallest;
}

std::string coordinate(double value) {
  return measured_value({.value = std::round(value * 100) / 100});
}

Markup rectangle(std::string_view state, double x, double y, double width, double height) {
  return tag("rect",
             {{state.empty() ? nullptr : "data-state", state},
              {"x", coordinate(x)},
              {"y", coordinate(y)},
              {"width", coordinate(width)},
              {"height", coordinate(height)}},
             {});
}

Markup drawing(const char* selector, std::string_view description, double width, double height,
               const Markup& shapes) {
  const std::string box = common::concat("0 0 ", coordinate(width), " ", coordinate(height));
  return tag(selector,
             {{"viewBox", box},
              {"preserveAspectRatio", "none"},
              {"role", "img"},
              {"aria-label", description}},
             {shapes});
}

}  // namespace

Markup bar_chart(std::string_view title, const std::vector<Stack>& bars) {
  const double longest = tallest_stack(bars);
  Markup rows;
  for (const Stack& bar : bars) {
    Markup shapes;
    double x = 0;
    for (const Portion& portion : bar.portions) {
      if (drawable(portion.value) > 0) {
        const double width = portion.value / longest * kChartScale;
        shapes += rectangle(portion.state, x, 0, width, 1);
        x += width;
      }
    }
    rows += tag("div", {tag("span", {bar.label}),
                        drawing("svg", bar.label + ": " + bar.text, kChartScale, 1, shapes),
                        tag("span", {bar.text})});
  }
  return tag("figure.chart", {tag("figcaption", {title}), tag("div.bars", {rows})});
}

Markup column_chart(std::string_view title, const std::vector<Stack>& columns,
                    std::string_view from, std::string_view to) {
  constexpr double kGap = 0.1;
  const double tallest = std::max(tallest_stack(columns), 1.0);
  Markup groups;
  double x = 0;
  for (const Stack& column : columns) {
    Markup shapes = tag("title", {column.label});
    double y = kChartScale;
    for (const Portion& portion : column.portions) {
      if (drawable(portion.value) > 0) {
        const double height = portion.value / tallest * kChartScale;
        y -= height;
        shapes += rectangle(portion.state, x + kGap / 2, y, 1 - kGap, height);
      }
    }
    groups += tag("g", {shapes});
    x += 1;
  }
  const auto ends = [](const char* selector, std::string_view first, std::string_view last) {
    return tag(selector, {tag("span", {first}), " ", tag("span", {last})});
  };
  return tag("figure.chart",
             {tag("figcaption", {title}),
              tag("div.columns", {ends("p.scale", coordinate(tallest), "0"),
                                  drawing("svg", title, std::max(x, 1.0), kChartScale, groups),
                                  ends("p.ends", from, to)})});
}

Markup strip_chart(std::string_view description, const std::vector<std::string_view>& states) {
  Markup shapes;
  for (size_t first = 0, end = 0; first < states.size(); first = end) {
    while (end < states.size() && states[end] == states[first]) {
      ++end;
    }
    if (!states[first].empty()) {
      shapes += rectangle(states[first], static_cast<double>(first), 0,
                          static_cast<double>(end - first), 1);
    }
  }
  return drawing("svg.strip", description, std::max(static_cast<double>(states.size()), 1.0), 1,
                 shapes);
}

Markup chart_legend(const std::vector<std::string_view>& states) {
  Markup entries;
  for (const std::string_view state : states) {
    entries +=
        tag("li", {{"data-state", state}}, {common::replace_all(std::string(state), "-", " ")});
  }
  return tag("ul.inline.legend", {entries});
}

}  // namespace sandproof::html
