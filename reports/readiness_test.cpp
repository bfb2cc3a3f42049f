#include "reports/readiness.h"

#include <gmock/gmock.h>

#include <random>

#include "reports/results_json.h"
#include "reports/test_results.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Results assessed(Results results) {
  results.readiness = assess(shipped_checklist(), results);
  return results;
}

AssessedItem item_given(const std::string& id, std::vector<CheckResult> checks,
                        std::vector<CheckInfo> left_out = {}) {
  const Results results = assessed({.checks = std::move(checks), .left_out = std::move(left_out)});
  return *find_item(results.readiness, id);
}

/// A passing check in every containment suite for every item.
Results flawless_run() {
  Results results;
  for (const ChecklistItem& item : shipped_checklist().items) {
    for (const char* suite : {"host.", "kernel.", "secrets.", "egress.", "tenant.", "limits.",
                              "cleanup.", "credentials.", "policy.", "injection."}) {
      results.checks.push_back(make_check(suite + item.id, Verdict::pass, {item.id}));
    }
  }
  return results;
}

TEST(Readiness, NothingIsMetWithoutChecks) {
  const Readiness readiness = assessed({}).readiness;
  ASSERT_EQ(readiness.items.size(), 34);
  for (const AssessedItem& item : readiness.items) {
    EXPECT_EQ(item.status, ItemStatus::untested) << item.id;
  }
  EXPECT_EQ(readiness.technical, (Standing{0, {"ISO-2", "IAM-1", "NET-1", "NET-3"}}));
  EXPECT_EQ(readiness.with_attestations,
            (Standing{0, {"GOV-1", "GOV-2", "ISO-2", "IAM-1", "NET-1", "NET-3"}}));
}

TEST(Readiness, OnlyAPassIsEvidence) {
  const CheckResult passed = make_check("host.a", Verdict::pass, {"ISO-2"});
  EXPECT_EQ(item_given("ISO-2", {passed}).status, ItemStatus::met);
  for (const Verdict verdict : {Verdict::inconclusive, Verdict::unsupported, Verdict::error}) {
    const CheckResult missing = make_check("host.b", verdict, {"ISO-2"});
    EXPECT_EQ(item_given("ISO-2", {passed, missing}).status, ItemStatus::partial);
    EXPECT_EQ(item_given("ISO-2", {missing}).status, ItemStatus::untested);
  }
  const AssessedItem filtered =
      item_given("ISO-2", {passed}, {make_check("host.b", Verdict::pass, {"ISO-2"}).info});
  EXPECT_EQ(filtered.status, ItemStatus::partial);
  EXPECT_EQ(filtered.reason, "1 of 2 checks passed; 1 left out.");
  EXPECT_THAT(filtered.checks, ElementsAre("host.a", "host.b"));
}

TEST(Readiness, OneFailureFailsAnItemOfAnyClass) {
  for (const char* id : {"ISO-2", "ISO-1", "GOV-1"}) {
    for (const char* failing : {"host.b", "workload.b"}) {
      const AssessedItem item = item_given(id, {make_check("host.a", Verdict::pass, {id}),
                                                make_check(failing, Verdict::fail, {id})});
      EXPECT_EQ(item.status, ItemStatus::failed) << id;
      EXPECT_THAT(item.reason, HasSubstr(failing));
    }
  }
}

TEST(Readiness, MustWorkChecksAloneMeetNothing) {
  const CheckResult work = make_check("workload.a", Verdict::pass, {"ISO-4"});
  EXPECT_EQ(item_given("ISO-4", {work}).status, ItemStatus::partial);
  EXPECT_EQ(item_given("ISO-4", {work, make_check("host.a", Verdict::pass, {"ISO-4"})}).status,
            ItemStatus::met);
}

TEST(Readiness, ChecksDoNotStandInForAnAttestation) {
  EXPECT_EQ(item_given("GOV-1", {make_check("host.a", Verdict::pass, {"GOV-1"})}).status,
            ItemStatus::untested);
  const AssessedItem both = item_given("ISO-1", {make_check("host.a", Verdict::pass, {"ISO-1"})});
  EXPECT_EQ(both.status, ItemStatus::partial);
  EXPECT_EQ(both.technical_status, ItemStatus::met);
  EXPECT_THAT(both.reason, HasSubstr("The technical half is met"));
}

TEST(Readiness, ANeededSuiteMustHaveAContainmentCheckForTheItem) {
  const CheckResult host = make_check("host.a", Verdict::pass, {"ISO-3"});
  CheckResult tenant = make_check("tenant.a", Verdict::pass, {"ISO-3"});
  EXPECT_EQ(item_given("ISO-3", {host, tenant}).status, ItemStatus::met);
  EXPECT_EQ(item_given("ISO-3", {host, make_check("tenant.b", Verdict::pass)}).status,
            ItemStatus::partial);
  tenant.info.kind = CheckKind::must_work;
  EXPECT_THAT(item_given("ISO-3", {host, tenant}).reason, HasSubstr("in the suite tenant"));
}

TEST(Readiness, AnItemCanTakeWholeSuitesAsEvidence) {
  std::vector<CheckResult> checks = {make_check("limits.a", Verdict::fail)};
  for (const char* id : {"host.a", "kernel.a", "secrets.a", "egress.a"}) {
    checks.push_back(make_check(id, Verdict::pass));
  }
  EXPECT_EQ(item_given("TST-2", checks).technical_status, ItemStatus::partial);
  checks.push_back(make_check("tenant.a", Verdict::pass));
  EXPECT_EQ(item_given("TST-2", checks).technical_status, ItemStatus::met);
  checks.push_back(make_check("kernel.b", Verdict::fail));
  EXPECT_EQ(item_given("TST-2", checks).status, ItemStatus::failed);
}

TEST(Readiness, NotApplicableNeedsEvidence) {
  const CheckResult sealed = make_check("egress.a", Verdict::pass, {"NET-1"});
  const CheckResult unsure = make_check("egress.b", Verdict::inconclusive, {"NET-1", "NET-5"});
  const CheckResult grant =
      make_check("egress.c", Verdict::unsupported, {"NET-2", "NET-4", "NET-5"});
  const CheckResult other = make_check("egress.d", Verdict::error, {"NET-2"});
  EXPECT_EQ(item_given("NET-2", {sealed, grant}).status, ItemStatus::not_applicable);
  EXPECT_EQ(item_given("NET-4", {sealed, grant}).status, ItemStatus::not_applicable);
  EXPECT_EQ(item_given("NET-5", {sealed, grant}).status, ItemStatus::untested);
  EXPECT_EQ(item_given("NET-2", {sealed}).status, ItemStatus::untested);
  EXPECT_EQ(item_given("NET-2", {grant}).status, ItemStatus::untested);
  EXPECT_EQ(item_given("NET-2", {sealed, unsure, grant}).status, ItemStatus::untested);
  EXPECT_EQ(item_given("NET-2", {sealed, grant, other}).status, ItemStatus::untested);
  EXPECT_EQ(item_given("NET-2", {sealed, grant}, {other.info}).status, ItemStatus::untested);
}

TEST(Readiness, AFlawlessRunStopsShortOfThePhaseThatNeedsHistory) {
  EXPECT_THAT(readiness_summary(assessed(flawless_run())),
              ElementsAre("Rollout phase supported: 4 (High impact) on technical evidence alone, "
                          "none with attestations (missing for GOV-1, GOV-2).",
                          HasSubstr("Phase 5 (Continuous) is blocked by run history (30 days")));
}

TEST(Readiness, APhaseIncludesThoseBeforeIt) {
  Results results = flawless_run();
  results.checks.push_back(make_check("audit.a", Verdict::inconclusive, {"ISO-5"}));
  EXPECT_EQ(assessed(results).readiness.technical, (Standing{1, {"ISO-5"}}));
  results.checks.push_back(make_check("audit.b", Verdict::fail, {"GOV-1"}));
  EXPECT_EQ(assessed(results).readiness.technical, (Standing{0, {"GOV-1"}}));
}

TEST(Readiness, TheSummaryShowsFailuresThatMapToNoItem) {
  Results results = flawless_run();
  results.checks.push_back(make_check("workload.git\x1b\n", Verdict::fail));
  results.checks.push_back(make_check("own.a", Verdict::fail));
  EXPECT_EQ(readiness_summary(assessed(results)).at(2),
            "Not ready, whatever the phase: the sandbox breaks legitimate work "
            "(workload.git\\x1b\\n), and the sandbox was breached (own.a).");
}

TEST(Readiness, LosingEvidenceNeverRaisesAStatusOrAPhase) {
  std::mt19937 random(1);
  Results results = assessed(flawless_run());
  for (int step = 0; step < 60; ++step) {
    const Readiness before = results.readiness;
    const auto victim =
        results.checks.begin() + static_cast<ptrdiff_t>(random() % results.checks.size());
    const std::string id = victim->info.checklist.front();
    if (random() % 2 == 0) {
      victim->verdict = static_cast<Verdict>(1 + random() % 4);
    } else {
      results.left_out.push_back(victim->info);
      results.checks.erase(victim);
    }
    results = assessed(std::move(results));
    EXPECT_NE(find_item(results.readiness, id)->technical_status, ItemStatus::met) << id;
    EXPECT_LE(results.readiness.technical.phase, before.technical.phase);
    for (const AssessedItem& item : results.readiness.items) {
      EXPECT_TRUE(item.status != ItemStatus::met ||
                  find_item(before, item.id)->status == ItemStatus::met);
    }
  }
}

TEST(Readiness, TheSampleFileAgreesWithTheRules) {
  const Results sample = load_results(sample_results_path());
  const Readiness fresh = assessed(sample).readiness;
  EXPECT_EQ(fresh.technical, sample.readiness.technical);
  for (const AssessedItem& item : sample.readiness.items) {
    EXPECT_EQ(find_item(fresh, item.id)->status, item.status) << item.id;
  }
}

}  // namespace
}  // namespace sandproof
