#include "reports/html/widgets.h"

#include "common/text.h"
#include "reports/wording.h"

namespace sandproof::html {

Markup badge(std::string_view state) {
  return tag("span.badge", {{"data-state", state}},
             {common::replace_all(std::string(state), "-", " ")});
}

std::string check_anchor(std::string_view id) { return "check-" + token(id); }

std::string item_anchor(std::string_view id) { return "item-" + token(id); }

Markup check_link(std::string_view id) {
  return tag("a.id", {{"href", "#" + check_anchor(id)}}, {id});
}

Markup item_link(const Readiness& readiness, std::string_view id) {
  return find_item(readiness, id) == nullptr ? tag("span.id", {id})
                                             : tag("a.id", {{"href", "#" + item_anchor(id)}}, {id});
}

Markup filter_link(std::string_view filter, std::string_view value, const Markup& label) {
  return tag("a", {{"href", "#checks"}, {"data-filter", filter}, {"data-value", token(value)}},
             {label});
}

Markup entry(std::string_view term, const Markup& value) {
  return value.empty() ? Markup() : tag("div", {tag("dt", {term}), tag("dd", {value})});
}

Markup bullets(const std::vector<std::string>& lines) {
  Markup items;
  for (const std::string& line : lines) {
    items += tag("li", {line});
  }
  return items.empty() ? items : tag("ul.bullets", {items});
}

Markup column_heads(std::initializer_list<std::string_view> names) {
  Markup cells;
  for (const std::string_view name : names) {
    cells += tag("th", {{"scope", "col"}}, {name});
  }
  return tag("thead", {tag("tr", {cells})});
}

Markup table_row(std::initializer_list<Markup> cells) {
  Markup row;
  for (const Markup& cell : cells) {
    row += tag("td", {cell});
  }
  return tag("tr", {row});
}

Markup titled_table(std::string_view title, std::initializer_list<std::string_view> heads,
                    const Markup& rows) {
  if (rows.empty()) {
    return {};
  }
  return tag("div.titled", {tag("h3", {title}), tag("table", {{"aria-label", title}},
                                                    {column_heads(heads), tag("tbody", {rows})})});
}

Markup section(std::string_view id, std::string_view heading, std::initializer_list<Markup> body) {
  Markup content = tag("h2", {heading});
  for (const Markup& part : body) {
    content += part;
  }
  return tag("section", {{"id", id}, {"aria-label", heading}, {"tabindex", "-1"}}, {content});
}

}  // namespace sandproof::html
