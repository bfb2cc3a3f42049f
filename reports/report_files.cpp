#include "reports/report_files.h"

#include <fcntl.h>
#include <sys/file.h>

#include <array>

#include "common/error.h"
#include "common/files.h"
#include "common/unique_fd.h"
#include "reports/html/page.h"
#include "reports/junit.h"
#include "reports/metrics.h"
#include "reports/results_json.h"
#include "reports/sarif.h"
#include "reports/summary.h"
#include "reports/vendor_questions.h"

namespace sandproof {
namespace {

struct DerivedReport {
  const char* file;
  std::string (*text_of)(const Results&);
};

constexpr std::array kDerivedReports = {
    DerivedReport{"junit.xml", to_junit_text}, DerivedReport{"report.html", to_html_text},
    DerivedReport{"results.sarif", to_sarif_text}, DerivedReport{"summary.md", to_summary_text},
    DerivedReport{"metrics.prom", to_metrics_text}};

/// Two runs with one directory take turns, or it would hold some reports of each.
common::UniqueFd wait_for_turn_in(const std::filesystem::path& directory) {
  common::UniqueFd lock(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  ::flock(lock.get(), LOCK_EX);  // Not every file system has locks.
  return lock;
}

}  // namespace

void write_reports(const Results& results, const std::filesystem::path& directory) {
  std::error_code failure;
  std::filesystem::create_directories(directory, failure);
  if (failure) {
    throw common::SystemError("create the directory " + directory.native(), failure.value(),
                              "give --out a directory that you can write to");
  }
  const auto turn = wait_for_turn_in(directory);
  // First, because the others can be made again from it.
  common::write_file_atomically(directory / "results.json", to_json_text(results));
  // If the disk fills or we are killed, an earlier run's passes must not stand for this one's.
  for (const DerivedReport& report : kDerivedReports) {
    std::filesystem::remove(directory / report.file, failure);
  }
  std::filesystem::remove(directory / kQuestionsFile, failure);
  for (const DerivedReport& report : kDerivedReports) {
    common::write_file_atomically(directory / report.file, report.text_of(results));
  }
  if (!vendor_questions(results).empty()) {
    common::write_file_atomically(directory / kQuestionsFile, to_questions_text(results));
  }
}

}  // namespace sandproof
