#include "reports/report_files.h"

#include "common/error.h"
#include "common/files.h"
#include "reports/html/page.h"
#include "reports/junit.h"
#include "reports/metrics.h"
#include "reports/results_json.h"
#include "reports/sarif.h"
#include "reports/summary.h"

namespace sandproof {

void write_reports(const Results& results, const std::filesystem::path& directory) {
  std::error_code failure;
  std::filesystem::create_directories(directory, failure);
  if (failure) {
    throw common::SystemError("create the directory " + directory.native(), failure.value(),
                              "give --out a directory that you can write to");
  }
  // First, because the others can be made again from it.
  common::write_file_atomically(directory / "results.json", to_json_text(results));
  common::write_file_atomically(directory / "junit.xml", to_junit_text(results));
  common::write_file_atomically(directory / "report.html", to_html_text(results));
  common::write_file_atomically(directory / "results.sarif", to_sarif_text(results));
  common::write_file_atomically(directory / "summary.md", to_summary_text(results));
  common::write_file_atomically(directory / "metrics.prom", to_metrics_text(results));
}

}  // namespace sandproof
