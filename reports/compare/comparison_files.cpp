#include "common/files.h"
#include "reports/compare/writers.h"
#include "reports/report_files.h"

namespace sandproof {

void write_comparison(const Comparison& comparison, const std::filesystem::path& directory) {
  for (const Contender& contender : comparison.contenders) {
    write_reports(contender.results(), directory / contender.folder());
  }
  common::write_file_atomically(directory / "comparison.csv", to_csv_text(comparison));
  common::write_file_atomically(directory / "comparison.md", to_markdown_text(comparison));
  common::write_file_atomically(directory / "comparison.html", to_html_text(comparison));
}

}  // namespace sandproof
