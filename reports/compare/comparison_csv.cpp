#include <numeric>

#include "common/text.h"
#include "reports/compare/costs.h"
#include "reports/compare/questions.h"
#include "reports/compare/writers.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

std::string csv_cell(std::string_view raw) {
  std::string text = common::printable_line(raw);
  // A spreadsheet would take it for a formula, also after blanks.
  const std::string_view start = common::trim(text).substr(0, 1);
  if (start.find_first_of("=+-@") == 0) {
    text.insert(0, "'");
  }
  return common::concat("\"", common::replace_all(text, "\"", "\"\""), "\"");
}

class CsvRows {
 public:
  CsvRows(const Contender& contender, const MarkCounts& counts) {
    for (const std::string& cell :
         {contender.label(), contender.results().backend.version,
          std::string(common::name_of(contender.results().backend.boundary)),
          percentage(counts.decided(), counts.total)}) {
      start_ += csv_cell(cell) + ",";
    }
  }

  void add(std::string_view kind, std::string_view id, std::string_view title,
           std::string_view value, std::string_view detail) {
    text_ += start_ +
             common::join(
                 {csv_cell(kind), csv_cell(id), csv_cell(title), csv_cell(value), csv_cell(detail)},
                 ",") +
             ",1\r\n";
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string start_;
  std::string text_;
};

std::string csv_rows_of(const Contender& contender, const Comparison& comparison) {
  const MarkCounts counts = count_marks(contender, comparison.checks);
  CsvRows rows(contender, counts);
  for (const Mark mark : kAllMarks) {
    rows.add("score", common::name_of(mark), heading_of(mark), std::to_string(counts.of(mark)),
             "of " + std::to_string(counts.total));
  }
  rows.add("rank", "rank", "Place in the order",
           std::to_string(&contender - comparison.contenders.data() + 1), "");
  for (const Area area : kAllAreas) {
    const std::vector<CheckInfo> checks = comparison.checks_in(area);
    const MarkCounts part = count_marks(contender, checks);
    for (const Mark mark : marks_in(area)) {
      rows.add(common::name_of(area), common::name_of(mark), heading_of(mark),
               std::to_string(part.of(mark)), "of " + std::to_string(part.total));
    }
    const OpenCounts open = comparison.open_in(area, contender);
    rows.add(common::name_of(area), "open", "Open",
             std::to_string(std::reduce(open.begin(), open.end())), open_in_words(open));
  }
  for (const cost::Kind& kind : cost::kAll) {
    if (const Measurement* cost = contender.cost(kind.name)) {
      rows.add("cost", kind.name, kind.name, cost_in_digits(cost), kind.unit);
    }
  }
  size_t number = 0;
  for (const Question& question : procurement_questions()) {
    Answer given = answer(question, contender, comparison);
    if (!question.for_the_vendor.empty()) {
      given.lines.push_back(common::concat("ask the vendor: ", question.for_the_vendor));
    }
    rows.add("question", std::to_string(++number), question.title, common::name_of(given.showing),
             common::join(given.lines, " | "));
  }
  for (const AssessedItem& item : comparison.items) {
    const AssessedItem* own = find_item(contender.results().readiness, item.id);
    rows.add("item", item.id, item.statement, common::name_of(contender.status(item.id)),
             own != nullptr ? own->reason : "");
  }
  for (const CheckInfo& check : comparison.checks) {
    const CheckResult* result = contender.result(check.id);
    rows.add("check", check.id, check.title, common::name_of(contender.mark(check.id)),
             result != nullptr ? result->cause : "");
  }
  return rows.text();
}

}  // namespace

std::string to_csv_text(const Comparison& comparison) {
  // The byte-order mark tells Excel that this is UTF-8.
  std::string text = "\uFEFFbackend,version,boundary,decided,kind,id,title,value,detail,format\r\n";
  for (const std::string& note : comparison.notes) {
    text += common::concat(",,,,note,,,,", csv_cell(note), ",1\r\n");
  }
  for (const std::string& warning : comparison.warnings) {
    text += common::concat(",,,,warning,,,,", csv_cell(warning), ",1\r\n");
  }
  for (const Contender& contender : comparison.contenders) {
    text += csv_rows_of(contender, comparison);
  }
  return text;
}

}  // namespace sandproof
