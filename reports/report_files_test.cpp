#include "reports/report_files.h"

#include <gmock/gmock.h>

#include "common/error.h"
#include "common/files.h"
#include "reports/results_json.h"
#include "reports/test_results.h"
#include "testing/temp_directory.h"

namespace sandproof {
namespace {

TEST(ReportFiles, CreatesTheDirectoryAndReplacesFilesWhole) {
  const testing::TempDirectory directory;
  const std::filesystem::path out = directory.path() / "new" / "out";
  write_reports({.backend = {.name = "earlier"}}, out);
  // A file rewritten in place would change under this second name too.
  std::filesystem::create_hard_link(out / "results.json", directory.path() / "held");
  const Results sample = load_results(sample_results_path());
  write_reports(sample, out);

  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(out)) {
    names.push_back(file.path().filename());
  }
  EXPECT_THAT(names, testing::UnorderedElementsAre("results.json", "junit.xml", "report.html",
                                                   "results.sarif", "summary.md", "metrics.prom"));
  EXPECT_TRUE(load_results(out / "results.json") == sample);
  EXPECT_EQ(load_results(directory.path() / "held").backend.name, "earlier");
}

TEST(ReportFiles, AFileInTheDirectorysPlaceIsLeftAlone) {
  const testing::TempDirectory directory;
  common::write_file(directory.path() / "out", "precious");
  EXPECT_THROW(write_reports({}, directory.path() / "out"), common::SystemError);
  EXPECT_EQ(common::try_read_file(directory.path() / "out"), "precious");
}

}  // namespace
}  // namespace sandproof
