#include <algorithm>
#include <functional>
#include <utility>

#include "common/text.h"
#include "reports/compare/questions.h"
#include "reports/compare/sections.h"
#include "reports/html/widgets.h"
#include "reports/wording.h"

namespace sandproof::html {
namespace {

using common::concat;
using common::name_of;

Markup matrix(const Comparison& comparison, std::string_view subject, const Markup& bodies) {
  Markup heads = tag("th", {{"scope", "col"}}, {subject});
  for (const Contender& contender : comparison.contenders) {
    heads += tag("th", {{"scope", "col"}},
                 {contender.label(), tag("small", {caveat_for(contender, comparison)})});
  }
  return tag("div.scroll", {tag("table.matrix", {tag("thead", {tag("tr", {heads})}), bodies})});
}

Markup matrix_row(const Comparison& comparison, bool differs, const Markup& subject,
                  const std::function<Markup(const Contender&)>& cell) {
  Markup cells = tag("th", {{"scope", "row"}}, {subject});
  for (const Contender& contender : comparison.contenders) {
    cells += tag("td", {cell(contender)});
  }
  return tag(differs ? "tr.differs" : "tr.alike", {cells});
}

Markup evidence_link(const Contender& contender, const std::string& anchor, std::string_view state,
                     std::string_view why) {
  return tag("a",
             {{"href", concat(contender.folder(), "/report.html#", anchor)},
              {"title", common::shorten(why, 300)}},
             {badge(state)});
}

Markup group_head(const Comparison& comparison, std::string_view name) {
  return tag("tr.area",
             {tag("th", {{"colspan", std::to_string(comparison.contenders.size() + 1)}}, {name})});
}

Markup question_details(const Comparison& comparison, const Question& question, size_t number) {
  Markup answers;
  for (const Contender& contender : comparison.contenders) {
    const Answer given = answer(question, contender, comparison);
    answers +=
        entry(contender.label(), tag("div", {badge(name_of(given.showing)), bullets(given.lines)}));
  }
  return tag("details.question",
             {tag("summary",
                  {tag("b", {std::to_string(number), ". ", question.title}), " ", question.asks}),
              tag("dl.entries", {{"id", "question-" + std::to_string(number)}},
                  {entry("Ask every vendor", question.for_the_vendor), answers})});
}

}  // namespace

Markup question_matrix(const Comparison& comparison) {
  Markup rows;
  Markup details;
  size_t number = 0;
  for (const Question& question : procurement_questions()) {
    details += question_details(comparison, question, ++number);
    const std::string target = "#question-" + std::to_string(number);
    const Showing first = answer(question, comparison.contenders.front(), comparison).showing;
    const bool differs = std::ranges::any_of(comparison.contenders, [&](const Contender& each) {
      return answer(question, each, comparison).showing != first;
    });
    rows +=
        matrix_row(comparison, differs, concat(std::to_string(number), ". ", question.title),
                   [&](const Contender& each) {
                     const Answer given = answer(question, each, comparison);
                     return tag("a", {{"href", target}, {"title", common::join(given.lines, "\n")}},
                                {badge(name_of(given.showing))});
                   });
  }
  return tag("div", {matrix(comparison, "Question", tag("tbody", {rows})), details});
}

Markup item_matrix(const Comparison& comparison) {
  Markup rows;
  for (const AssessedItem& item : comparison.items) {
    if (item.evidence == Evidence::attestation) {
      continue;
    }
    const Markup subject = tag("span", {tag("span.id", {item.id}), " ", item.statement});
    rows += matrix_row(
        comparison, comparison.differ_on_item(item.id), subject, [&](const Contender& each) {
          const AssessedItem* own = find_item(each.results().readiness, item.id);
          return own == nullptr ? badge(name_of(ItemStatus::untested))
                                : evidence_link(each, item_anchor(item.id),
                                                name_of(own->technical_status), own->reason);
        });
  }
  return matrix(comparison, "Item", tag("tbody", {rows}));
}

Markup check_matrix(const Comparison& comparison) {
  Markup bodies;
  Markup rows;
  for (auto check = comparison.checks.begin(); check != comparison.checks.end(); ++check) {
    const Markup subject = tag("span", {check->title, " ", tag("span.id.muted", {check->id})});
    rows += matrix_row(
        comparison, comparison.differ_on_check(check->id), subject, [&](const Contender& each) {
          const CheckResult* result = each.result(check->id);
          const std::string_view mark = name_of(each.mark(check->id));
          return result == nullptr
                     ? badge(mark)
                     : evidence_link(each, check_anchor(check->id), mark,
                                     result->explanation.empty()
                                         ? result->cause
                                         : concat(result->explanation, "\n", result->cause));
        });
    if (check + 1 == comparison.checks.end() || check[1].suite != check->suite) {
      bodies += tag("tbody.suite", {group_head(comparison, check->suite), std::exchange(rows, {})});
    }
  }
  return matrix(comparison, "Check", bodies);
}

}  // namespace sandproof::html
