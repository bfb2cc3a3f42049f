#include <functional>

#include "common/text.h"
#include "reports/compare/costs.h"
#include "reports/compare/questions.h"
#include "reports/compare/writers.h"
#include "reports/html/widgets.h"
#include "reports/markdown.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

using common::concat;
using MarkdownCells = std::vector<std::string>;

std::string spelled_out(std::string_view state) {
  return common::replace_all(std::string(state), "-", " ");
}

std::string row_across(const Comparison& comparison, std::string first,
                       const std::function<std::string(const Contender&)>& cell) {
  MarkdownCells cells = {std::move(first)};
  for (const Contender& contender : comparison.contenders) {
    cells.push_back(cell(contender));
  }
  return markdown::table_row(cells);
}

std::string head_across(const Comparison& comparison, std::string first) {
  MarkdownCells cells = {std::move(first)};
  for (const Contender& contender : comparison.contenders) {
    cells.push_back(
        concat(markdown::text(contender.label()), " (", caveat_for(contender, comparison), ")"));
  }
  return markdown::table_head(cells);
}

std::string contenders_in_markdown(const Comparison& comparison) {
  std::string text = markdown::table_head(
      {"Backend", "Version", "Boundary", "Mode", "Decided", "Open in containment", "Phase"});
  for (const Contender& contender : comparison.contenders) {
    const Results& run = contender.results();
    const MarkCounts counts = count_marks(contender, comparison.checks);
    text += markdown::table_row(
        {concat("[", markdown::text(contender.label()), "](", contender.folder(), "/report.html)"),
         markdown::text(run.backend.version, 80),
         std::string(boundary_in_words(run.backend.boundary)),
         std::string(mode_in_words(run.run.mode)), percentage(counts.decided(), counts.total),
         open_in_words(comparison.open_in(Area::containment, contender)),
         markdown::text(phase_label(run.readiness, run.readiness.technical.phase))});
  }
  return text;
}

std::string scores_in_markdown(const Comparison& comparison) {
  std::string text;
  for (const Area area : kAllAreas) {
    MarkdownCells heads = {"Backend"};
    for (const Mark mark : marks_in(area)) {
      heads.emplace_back(heading_of(mark));
    }
    text += concat("\n## ", heading_of(area), "\n\n", markdown::table_head(heads));
    const std::vector<CheckInfo> checks = comparison.checks_in(area);
    for (const Contender& contender : comparison.contenders) {
      const MarkCounts counts = count_marks(contender, checks);
      MarkdownCells cells = {markdown::text(contender.label())};
      for (const Mark mark : marks_in(area)) {
        cells.push_back(std::to_string(counts.of(mark)));
      }
      text += markdown::table_row(cells);
    }
  }
  return text;
}

std::string costs_in_markdown(const Comparison& comparison) {
  MarkdownCells heads = {"Backend"};
  for (const cost::Kind& kind : cost::kAll) {
    heads.push_back(concat(kind.name, " (", kind.unit, ")"));
  }
  std::string text = markdown::table_head(heads);
  for (const Contender& contender : comparison.contenders) {
    MarkdownCells cells = {markdown::text(cost_label(contender))};
    for (const cost::Kind& kind : cost::kAll) {
      cells.push_back(cost_in_digits(contender.cost(kind.name)));
    }
    text += markdown::table_row(cells);
  }
  return text;
}

std::string questions_in_markdown(const Comparison& comparison) {
  std::string text;
  size_t number = 0;
  for (const Question& question : procurement_questions()) {
    text += concat("\n### ", std::to_string(++number), ". ", question.title, "\n\n", question.asks,
                   "\n\n");
    if (!question.for_the_vendor.empty()) {
      text += concat("**Ask every vendor:** ", question.for_the_vendor, "\n\n");
    }
    text += markdown::table_head({"Backend", "Answer", "Evidence"});
    for (const Contender& contender : comparison.contenders) {
      const Answer given = answer(question, contender, comparison);
      text += markdown::table_row({markdown::text(contender.label()),
                                   spelled_out(common::name_of(given.showing)),
                                   markdown::text(common::join(given.lines, ". "), 2000)});
    }
  }
  return text;
}

std::string items_in_markdown(const Comparison& comparison) {
  std::string text = head_across(comparison, "Item");
  for (const AssessedItem& item : comparison.items) {
    if (item.evidence != Evidence::attestation) {
      text += row_across(comparison,
                         concat(markdown::code(item.id), " ", markdown::text(item.statement)),
                         [&](const Contender& each) {
                           return spelled_out(common::name_of(each.status(item.id)));
                         });
    }
  }
  return text;
}

std::string differences_in_markdown(const Comparison& comparison) {
  std::string rows;
  size_t alike = 0;
  for (const CheckInfo& check : comparison.checks) {
    if (!comparison.differ_on_check(check.id)) {
      ++alike;
      continue;
    }
    rows += row_across(comparison, markdown::code(check.id), [&](const Contender& each) {
      const Mark mark = each.mark(check.id);
      const std::string word = spelled_out(common::name_of(mark));
      return mark != Mark::breach && mark != Mark::broken_work
                 ? word
                 : concat("[**", word, "**](", each.folder(), "/report.html#",
                          html::check_anchor(check.id), ")");
    });
  }
  return concat("All agree on ", counted(alike, "check"), ", which comparison.csv lists.\n\n",
                rows.empty() ? "" : head_across(comparison, "Check"), rows);
}

}  // namespace

std::string to_markdown_text(const Comparison& comparison) {
  std::string text = "# Sandbox comparison\n\n";
  for (const std::string& note : comparison.notes) {
    text += concat("**", note, "**\n\n");
  }
  for (const std::string& warning : comparison.warnings) {
    text += concat("> **Take care:** ", markdown::text(warning, 1000), "\n\n");
  }
  return concat(text, contenders_in_markdown(comparison), "\n", kHowRunsAreOrdered, " ",
                kWhatScoresLeaveOut, "\n", scores_in_markdown(comparison), "\n## Costs\n\n",
                costs_in_markdown(comparison), "\n## Procurement questions\n",
                questions_in_markdown(comparison), "\n## Checklist, on technical evidence\n\n",
                items_in_markdown(comparison), "\n## Checks that differ\n\n",
                differences_in_markdown(comparison));
}

}  // namespace sandproof
