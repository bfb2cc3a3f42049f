#include "reports/vendor_questions.h"

#include <algorithm>

#include "common/text.h"
#include "reports/markdown.h"
#include "reports/wording.h"

namespace sandproof {

std::vector<const CheckResult*> vendor_questions(const Results& results) {
  std::vector<const CheckResult*> questions;
  for (const CheckResult& check : results.checks) {
    if (is_for_vendor(check)) {
      questions.push_back(&check);
    }
  }
  std::ranges::stable_sort(questions, std::greater(),
                           [](const CheckResult* check) { return check->info.severity; });
  return questions;
}

std::string to_questions_text(const Results& results) {
  std::string text = common::concat(
      "# Questions for the vendor of ", markdown::text(run_title(results)),
      "\n\nA customer cannot decide these, so they are neither passed nor failed. Can you show "
      "that each holds? A run of sandproof on your own host, in a range or with `--host-command`, "
      "would.\n\n",
      markdown::table_head({"Can you show this?", "Severity", "Check", "Why it is open"}));
  for (const CheckResult* check : vendor_questions(results)) {
    text += markdown::table_row({markdown::text(check->info.title),
                                 std::string(common::name_of(check->info.severity)),
                                 markdown::code(check->info.id), markdown::text(check->cause)});
  }
  return text;
}

}  // namespace sandproof
