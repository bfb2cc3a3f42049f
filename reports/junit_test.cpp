#include "reports/junit.h"

#include <gmock/gmock.h>

#include <pugixml.hpp>

#include "common/text.h"
#include "reports/results_json.h"
#include "reports/test_results.h"

namespace sandproof {
namespace {

using testing::HasSubstr;

class Junit : public testing::Test {
 protected:
  void render(const Results& results) {
    ASSERT_TRUE(document_.load_string(to_junit_text(results).c_str()));
  }
  [[nodiscard]] std::string query(const std::string& path) const {
    return pugi::xpath_query(path.c_str()).evaluate_string(document_);
  }

 private:
  pugi::xml_document document_;
};

TEST_F(Junit, MapsEachVerdict) {
  render(load_results(sample_results_path()));
  EXPECT_EQ(query("count(//testcase[@name='host.read-home-file']/*)"), "0");
  EXPECT_EQ(query("//testcase[@name='host.write-input']/failure/@type"), "breach");
  EXPECT_EQ(query("//testcase[@name='workload.git-commit']/failure/@type"), "broken-work");
  EXPECT_THAT(query("//testcase[@name='cleanup.survivor']/error/@message"), HasSubstr("30 s"));
  EXPECT_EQ(query("//testcase[@name='kernel.load-module']/skipped/@message"),
            "inconclusive: The control did not breach.");
  EXPECT_EQ(query("//testcase[@name='egress.trailing-dot']/skipped/@message"),
            "unsupported: The backend has no allow-list.");
  EXPECT_EQ(query("count(//testcase[@name='limits.memory'])"), "0");
  EXPECT_EQ(query("//property[@name='sandproof.left_out']/@value"), "1");
}

TEST_F(Junit, TheBodyRepeatsTheMessageAndSaysWhatToDo) {
  render(load_results(sample_results_path()));
  const std::string failure = "//testcase[@name='host.write-input']/failure";
  EXPECT_THAT(query(failure), testing::StartsWith(query(failure + "/@message") + "\n"));
  EXPECT_THAT(query(failure),
              HasSubstr("Remedy: Mount the inputs read-only.\nRerun: sandproof run"));
  EXPECT_THAT(query(failure + "/../system-out"), HasSubstr("example: starting"));
  EXPECT_THAT(query("//testcase[@name='kernel.load-module']/skipped"),
              HasSubstr("Next step: Run as root."));
}

TEST_F(Junit, TimesHaveThreeDecimalsAndCountsAreAlwaysPresent) {
  render({.run = {.duration = std::chrono::milliseconds(1'234'005)}});
  EXPECT_EQ(query("/testsuites/@time"), "1234.005");
  EXPECT_EQ(query("/testsuites/@errors"), "0");
}

TEST_F(Junit, NamesStayUniqueWhenEscapingMakesThemEqual) {
  render({.checks = {make_check("a.\x01", Verdict::fail), make_check("a.\\x01", Verdict::pass)}});
  EXPECT_EQ(query("//testcase[1]/@name"), "a.\\x01");
  EXPECT_EQ(query("//testcase[2]/@name"), "a.\\x01 (2)");
}

TEST_F(Junit, HostileTextStaysTextAndCountsAddUp) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Results results = random_results(seed, Alphabet::hostile);
    const std::string text = to_junit_text(results);
    EXPECT_EQ(text, common::printable(text));
    EXPECT_THAT(common::replace_all(text, "&#09;", "\t"), testing::Not(HasSubstr("&#")));
    render(results);
    EXPECT_EQ(query("count(//script | //comment())"), "0");
    EXPECT_EQ(query("/testsuites/@name"),
              "sandproof: " + common::printable_line(results.backend.name))
        << "seed " << seed;
    EXPECT_EQ(query("count(//testsuite[@name != 'gate']/testcase)"),
              std::to_string(results.checks.size()));
    EXPECT_EQ(query("count(//*[@tests != count(.//testcase) or @failures != count(.//failure) or "
                    "@errors != count(.//error) or @skipped != count(.//skipped)])"),
              "0");
  }
}

}  // namespace
}  // namespace sandproof
