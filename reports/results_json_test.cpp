#include "reports/results_json.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "common/files.h"
#include "common/text.h"
#include "reports/html/page.h"
#include "reports/junit.h"
#include "reports/readiness.h"
#include "reports/test_results.h"
#include "testing/complaint.h"
#include "testing/temp_directory.h"

namespace sandproof {
namespace {

using testing::HasSubstr;

constexpr const char* kSmallestResults = R"({"schema": 1,
 "backend": {"name": "reference"},
 "checks": [{"id": "host.read-home-file", "suite": "host", "verdict": "pass",
             "severity": "critical", "grade": "witnessed", "checklist": ["ISO-2"]}],
 "checklist": [{"id": "ISO-2", "status": "met"}]})";

std::string json_complaint(std::string_view text) {
  return testing::complaint([&] { parse_results(text, "r.json"); });
}

std::string complaint_after_edit(std::string_view from, std::string_view to) {
  return json_complaint(common::replace_all(kSmallestResults, from, to));
}

TEST(ResultsJson, TheFixedFieldsAreEnough) {
  const Results results = parse_results(kSmallestResults, "r.json");
  EXPECT_EQ(results.backend.name, "reference");
  EXPECT_EQ(results.checks.at(0).verdict, Verdict::pass);
  EXPECT_EQ(results.checks.at(0).info.severity, Severity::critical);
  EXPECT_EQ(results.readiness.items.at(0).status, ItemStatus::met);
  EXPECT_EQ(results.gate.outcome, GateOutcome::no_answer);
  EXPECT_THAT(to_json_text(results), testing::StartsWith("{\n  \"schema\": 1,\n"));
  EXPECT_THAT(to_html_text(results), HasSubstr("No phase supported"));
}

TEST(ResultsJson, EveryFieldSurvivesARoundTrip) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    const Results results = random_results(seed, Alphabet::printable);
    EXPECT_TRUE(parse_results(to_json_text(results), "r.json") == results) << "seed " << seed;
  }
}

TEST(ResultsJson, HostileBytesBecomeVisibleEscapes) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    const std::string text = to_json_text(random_results(seed, Alphabet::hostile));
    EXPECT_EQ(text, common::printable(text));
    EXPECT_TRUE(parse_results(text, "r.json") == random_results(seed, Alphabet::printable))
        << "seed " << seed;
  }
}

TEST(ResultsJson, AMeasurementThatIsNotFiniteStaysReadable) {
  Results results{.checks = {make_check("host.a", Verdict::pass)}};
  results.checks[0].measurements = {{"ratio", HUGE_VAL, ""}};
  const Results read = parse_results(to_json_text(results), "r.json");
  EXPECT_TRUE(std::isnan(read.checks.at(0).measurements.at(0).value));
}

TEST(ResultsJson, OrdinaryVariationsJustWork) {
  const testing::TempDirectory directory;
  std::string text = common::replace_all(kSmallestResults, "\n", "\r\n");
  text = common::replace_all(text, R"("id")", R"("novel": [{"x": null}], "id")");
  common::write_file(directory.path() / "r.json", "\xEF\xBB\xBF" + text);
  EXPECT_TRUE(load_results(directory.path() / "r.json") == parse_results(kSmallestResults, ""));
  EXPECT_EQ(complaint_after_edit(R"("schema": 1,)", ""), "(accepted)");
}

TEST(ResultsJson, EveryTruncationIsCalledOne) {
  const std::string_view whole = kSmallestResults;
  EXPECT_THAT(json_complaint(" \n"), HasSubstr("the file is empty"));
  for (size_t length = 1; length < whole.size(); ++length) {
    EXPECT_THAT(json_complaint(whole.substr(0, length)), HasSubstr("cut short")) << length;
  }
}

TEST(ResultsJson, NamesThePlaceOfABadField) {
  EXPECT_THAT(complaint_after_edit(R"("pass")", "true"),
              HasSubstr("r.json: checks[0].verdict must be text, but is of type boolean"));
  EXPECT_THAT(complaint_after_edit(R"("pass")", R"("passed")"),
              HasSubstr("unknown value \"passed\" | did you mean \"pass\"?"));
  EXPECT_THAT(complaint_after_edit(R"("verdict": "pass",)", ""),
              HasSubstr("checks[0] has no \"verdict\""));
  EXPECT_THAT(complaint_after_edit(R"(["ISO-2"])", R"("ISO-2")"),
              HasSubstr("checks[0].checklist must be a list"));
  EXPECT_THAT(complaint_after_edit(R"("suite")", R"("duration_ms": -5, "suite")"),
              HasSubstr("checks[0].duration_ms must be a whole number"));
  EXPECT_THAT(complaint_after_edit(R"("host",)", "host,"), HasSubstr("r.json:3: not valid JSON"));
  EXPECT_THAT(complaint_after_edit(": 1,", ": 1e999,"), HasSubstr("a number is too large"));
}

TEST(ResultsJson, RefusesOtherFilesAndNewerSchemas) {
  for (const char* other : {"[]", "7", "null", R"({"name": "package"})"}) {
    EXPECT_THAT(json_complaint(other), HasSubstr("not a sandproof results file"));
  }
  EXPECT_THAT(json_complaint(R"({"schema": 2})"),
              HasSubstr("has schema 2, but this sandproof reads 1 | use a newer sandproof"));
  EXPECT_THAT(testing::complaint([] { load_results("/nonexistent/r.json"); }),
              HasSubstr("cannot read this file"));
}

TEST(ResultsJson, RefusesResultsThatContradictThemselves) {
  const CheckResult check = make_check("host.a", Verdict::pass);
  EXPECT_THAT(json_complaint(to_json_text({.checks = {check}, .left_out = {check.info}})),
              HasSubstr("lists check \"host.a\" twice"));
  EXPECT_THAT(json_complaint(to_json_text({.readiness = {.technical = {.phase = 1}}})),
              HasSubstr("a phase that it does not list"));
}

TEST(ResultsJson, EnforcesItsLimits) {
  const auto nested = [](size_t depth) {
    return common::concat(R"("x":)", std::string(depth, '['), std::string(depth, ']'),
                          R"(,"schema")");
  };
  EXPECT_EQ(complaint_after_edit(R"("schema")", nested(31)), "(accepted)");
  EXPECT_THAT(complaint_after_edit(R"("schema")", nested(32)), HasSubstr("32 levels of nesting"));
  EXPECT_EQ(complaint_after_edit("reference", "\\\"" + std::string(100, '[')), "(accepted)");
  EXPECT_THAT(json_complaint("[" + std::string(kMostResultsValues, ',')),
              HasSubstr("2000000 values"));
  EXPECT_THAT(json_complaint("{" + std::string(1001, ':')), HasSubstr("1000 fields in one object"));

  const testing::TempDirectory directory;
  const std::filesystem::path huge = directory.path() / "huge.json";
  common::write_file(huge, "");
  std::filesystem::resize_file(huge, kLargestResultsFile + 1);
  EXPECT_THAT(testing::complaint([&] { load_results(huge); }), HasSubstr("larger than the limit"));
}

TEST(ResultsJson, ADamagedFileIsRefusedOrCanBeReported) {
  constexpr std::string_view kDamage = "\"{}[],:-0189e \\\xFF";
  const std::string whole = to_json_text(random_results(3, Alphabet::printable));
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 150; ++round) {
    std::string text = whole;
    const size_t at = random() % text.size();
    text[at] = kDamage[random() % kDamage.size()];
    if (const std::string complaint = json_complaint(text); complaint != "(accepted)") {
      EXPECT_THAT(complaint, testing::StartsWith("r.json:"));
      continue;
    }
    ++accepted;
    const Results results = parse_results(text, "r.json");
    EXPECT_THAT(to_html_text(results), testing::EndsWith("</html>\n"));
    EXPECT_THAT(to_junit_text(results), HasSubstr("<testsuites"));
    EXPECT_GE(readiness_summary(results).size(), 2);
  }
  EXPECT_GT(accepted, 0);
}

}  // namespace
}  // namespace sandproof
