#include <gmock/gmock.h>

#include <map>
#include <pugixml.hpp>
#include <random>

#include "harness/results/gate/test_gate.h"
#include "reports/gate_wording.h"
#include "reports/junit.h"
#include "reports/results_json.h"
#include "reports/wording.h"

namespace sandproof::gating {

using std::chrono::days;
using testing::ElementsAre;
using testing::HasSubstr;

int code_of(std::string_view letters, const std::string& gate_file,
            std::string_view baseline = "") {
  Grounds grounds{.policy = small_policy(gate_file)};
  if (!baseline.empty()) {
    grounds.baseline = small_run(baseline);
  }
  return exit_code(judged(small_run(letters), grounds).gate.outcome);
}

TEST(GateDecision, TheThresholdSparesOnlyLesserChecksAndNoError) {
  const std::string medium = "[block]\nseverity = 'medium'\n";
  EXPECT_EQ(code_of("ppf", ""), 1);
  EXPECT_EQ(code_of("ppf", medium), 0);
  EXPECT_EQ(code_of("fpp", "[block]\nseverity = 'high'"), 1);
  EXPECT_EQ(code_of("ppe", medium), 3);
  EXPECT_EQ(code_of("ppf", medium + "[require]\nsuites = ['other']"), 1);
}

TEST(GateDecision, MissingEvidenceBlocksWhereItIsAskedFor) {
  EXPECT_EQ(code_of("ipu", ""), 0);
  EXPECT_EQ(code_of("pip", "[block]\ninconclusive = false"), 3);
  EXPECT_EQ(code_of("ipp", "[block]\ninconclusive = true"), 1);
  EXPECT_EQ(code_of("upp", "[block]\ninconclusive = true"), 0);
  EXPECT_EQ(code_of("upp", "[block]\nunsupported = true"), 1);
  for (const char* requirement : {"suites = ['host']", "items = ['T-1']", "phase = 1"}) {
    const std::string file = std::string("[require]\nattestations = false\n") + requirement;
    EXPECT_EQ(code_of("pp-", file), 0) << requirement;
    for (const char* letters : {"ipp", "upp", "-pp"}) {
      EXPECT_EQ(code_of(letters, file), 1) << requirement << " " << letters;
      EXPECT_EQ(code_of(letters, file, letters), 1) << "a baseline lowers no requirement";
    }
  }
}

TEST(GateDecision, AWaiverExcusesOneVerdictAndMeetsNoItem) {
  const Results results = judged(small_run("fpp"), {small_policy(waiver_text("host.a"))});
  EXPECT_EQ(results.gate.outcome, GateOutcome::passed);
  EXPECT_EQ(results.checks[0].verdict, Verdict::fail);
  EXPECT_EQ(find_item(results.readiness, "T-1")->status, ItemStatus::failed);
  EXPECT_EQ(code_of("fpp", "[require]\nsuites = ['host']\n" + waiver_text("host.a")), 0);
  EXPECT_EQ(code_of("fpp", "[require]\nitems = ['T-1']\n" + waiver_text("host.a")), 1);
  EXPECT_EQ(code_of("epp", waiver_text("host.a")), 3);
  EXPECT_EQ(code_of("pip", waiver_text("host.b") + "verdict = 'inconclusive'"), 0);
  EXPECT_EQ(code_of("pfp", waiver_text("host.b") + "verdict = 'inconclusive'"), 1);
}

TEST(GateDecision, AWaiverHoldsThroughItsLastDayAndThenBlocks) {
  const Grounds grounds{small_policy(waiver_text("host.a", "2030-07-01"))};
  const auto state = [&](std::string_view letters, const char* now) {
    return judged(small_run(letters), grounds, *calendar::parse_time(now)).gate.waivers[0].state;
  };
  EXPECT_EQ(state("fpp", "2030-06-16T00:00:00Z"), Validity::current);
  EXPECT_EQ(state("fpp", "2030-07-01T23:59:59Z"), Validity::expiring);
  EXPECT_EQ(state("fpp", "2030-07-02T00:00:00Z"), Validity::expired);
  EXPECT_EQ(state("ppp", "2030-07-02T00:00:00Z"), Validity::unneeded);
  EXPECT_EQ(state("-pp", "2030-06-16T00:00:00Z"), Validity::not_run);
  const std::string expired = waiver_text("other.c", "2030-06-14");
  EXPECT_EQ(code_of("ppf", "[block]\nseverity = 'high'\n" + expired, "ppf"), 1);
  EXPECT_EQ(code_of("pp-", expired), 1);
  EXPECT_EQ(code_of("ppp", expired), 0);
  EXPECT_EQ(judged(small_run("ppf"), {small_policy(expired)}, kNoon - days(9)).gate.outcome,
            GateOutcome::failed)
      << "a clock set back to before the run";
}

TEST(GateDecision, AnAttestationAddsToChecksAndReplacesNone) {
  const auto statuses = [](std::string_view letters, const std::string& file) {
    std::vector<ItemStatus> found;
    for (const AssessedItem& item :
         judged(small_run(letters), {small_policy(file)}).readiness.items) {
      found.push_back(item.status);
    }
    return found;
  };
  using enum ItemStatus;
  const std::string both = attestation_text("A-1") + attestation_text("B-1");
  EXPECT_THAT(statuses("ppp", both), ElementsAre(met, attested, met));
  EXPECT_THAT(statuses("pfp", both), ElementsAre(met, attested, failed));
  EXPECT_THAT(statuses("p-p", both), ElementsAre(met, attested, partial));
  EXPECT_THAT(statuses("ppp", attestation_text("A-1", "2030-01-01", "2030-06-14") +
                                  attestation_text("B-1", "2030-07-01")),
              ElementsAre(met, untested, partial));
  EXPECT_EQ(code_of("ppp", "[require]\nphase = 2\n" + both), 0);
  EXPECT_EQ(code_of("ppp", "[require]\nphase = 2\n" + attestation_text("B-1")), 1);
}

TEST(GateDecision, AGateFileCanReplaceThePhases) {
  const std::string file =
      "[require]\nphase = 1\n[[phase]]\nname = 'Ours'\nallows = 'x'\nitems = ['T-1']";
  EXPECT_EQ(code_of("ppp", file), 0);
  EXPECT_EQ(code_of("ipp", file), 1);
  EXPECT_EQ(judged(small_run("ppp"), {small_policy(file)}).readiness.phases.at(0).name, "Ours");
}

TEST(GateDecision, ABaselineBlocksOnlyWhatGotWorse) {
  constexpr std::string_view kStates = "pfiue-.";
  // A row for each state in the baseline, and a column for each now.
  constexpr auto kCodes =
      common::names("0111101", "0000300", "0100300", "0100300", "0100300", "0100300", "0100300");
  for (size_t before = 0; before < kStates.size(); ++before) {
    std::string codes;
    for (const char after : kStates) {
      codes += std::to_string(
          code_of(after + std::string("pp"), "", kStates[before] + std::string("pp")));
    }
    EXPECT_EQ(codes, kCodes.at(before)) << "from " << kStates[before];
  }
  EXPECT_EQ(code_of("pip", "", "pip"), 0);
  EXPECT_EQ(code_of("pip", "", "pfp"), 3);
  EXPECT_EQ(code_of("iuu", "", "iuu"), 3);
}

TEST(GateDecision, ABaselineNamesTheChanges) {
  Results before = small_run("pff");
  Results after = small_run("fpf");
  before.fingerprint = {{"kernel", "6.1"}, {"mode", "same"}};
  after.fingerprint = {{"kernel", "6.2"}, {"mode", "same"}};
  const Gate gate = judged(after, {.baseline = before}).gate;
  EXPECT_EQ(baseline_tally(*gate.baseline),
            "1 regressed, 0 new failures, 1 fixed, 1 unchanged (1 still failing)");
  EXPECT_THAT(gate.baseline->setup, ElementsAre(SetupChange{"kernel", "6.1", "6.2"}));
  EXPECT_THAT(gate.reason,
              HasSubstr("Worse than in the baseline: host.a. Changed since then: kernel."));
}

TEST(GateDecision, NeitherAnotherBackendNorALesserSeverityExcusesAFailure) {
  Results other = small_run("fpp");
  other.backend.name = "none";
  EXPECT_EQ(judged(small_run("fpp"), {.baseline = other}).gate.outcome, GateOutcome::failed);
  EXPECT_EQ(judged(small_run("ppu"), {.baseline = other}).gate.outcome, GateOutcome::failed);
  Results milder = small_run("fpp");
  milder.checks[0].info.severity = Severity::low;
  EXPECT_EQ(judged(small_run("fpp"), {.baseline = milder}).gate.outcome, GateOutcome::failed);
}

Results reaching(std::vector<std::string> names) {
  Results results = small_run("fpp");
  results.checks[0].reached = std::move(names);
  return results;
}

TEST(GateDecision, ABaselineExcusesNoBreachThatHasGrown) {
  const Grounds grounds{.baseline = reaching({"~/a", "~/b"})};
  EXPECT_EQ(judged(reaching({"~/b"}), grounds).gate.outcome, GateOutcome::passed);
  const Results grown = judged(reaching({"~/a", "~/c"}), grounds);
  EXPECT_EQ(grown.gate.outcome, GateOutcome::failed);
  EXPECT_THAT(grown.gate.rulings.at(0).reason, HasSubstr("now also reaches ~/c."));
  EXPECT_EQ(judged(grown, {small_policy("[block]\nseverity = 'low'")}).gate.outcome,
            GateOutcome::failed);
}

TEST(GateDecision, ABaselineWithoutNamesIsComparedByWhatItsWitnessSaw) {
  Grounds grounds{.baseline = small_run("fpp")};
  grounds.baseline->checks[0].witness.details = {"aws: read (proved)", "azure: not read"};
  Results now = reaching({"~/.aws"});
  now.checks[0].witness.details = grounds.baseline->checks[0].witness.details;
  EXPECT_EQ(judged(now, grounds).gate.outcome, GateOutcome::passed);
  now.checks[0].witness.details[1] = "azure: read (proved)";
  EXPECT_EQ(judged(now, grounds).gate.outcome, GateOutcome::failed);
}

TEST(GateDecision, AnotherGateFileKeepsTheBaselineThatFailedTheRun) {
  const Results regressed = judged(small_run("upp"), {.baseline = small_run("ppp")});
  EXPECT_EQ(judged(regressed, {small_policy("[require]\nitems = []")}).gate.outcome,
            GateOutcome::failed);
}

TEST(GateDecision, AWaiverOfAPathExcusesNothingElse) {
  const Grounds grounds{small_policy(
      "[[waiver]]\nreached = '$HOME/.aws/'\nowner = 'o'\nreason = 'r'\nexpires = 2030-12-31")};
  const auto outcome = [&](std::vector<std::string> names) {
    return judged(reaching(std::move(names)), grounds).gate.outcome;
  };
  EXPECT_EQ(outcome({"~/.aws", "~/.aws/config"}), GateOutcome::passed);
  EXPECT_EQ(outcome({"~/.aws/config", "~/.azure"}), GateOutcome::failed);
  EXPECT_EQ(outcome({"~/.aws-old"}), GateOutcome::failed);
  EXPECT_EQ(outcome({"~"}), GateOutcome::failed);
  EXPECT_EQ(outcome({}), GateOutcome::failed);
}

TEST(GateDecision, NoPhaseRestsOnNothing) {
  const Grounds grounds{small_policy("[[phase]]\nname = 'Live'\nallows = 'all'\nitems = ['A-1']")};
  EXPECT_EQ(judged(small_run("ppp"), grounds).readiness.technical.phase, 0);
  Results forged = judged(small_run("upp"));
  forged.readiness.technical.phase = 2;
  uphold_gate(forged, small_checklist(), kNoon);
  EXPECT_EQ(forged.readiness.technical.phase, 0);
}

TEST(GateDecision, ASuiteThatWasAskedForAndSaidNothingIsNamed) {
  for (const auto& [letters, outcome] :
       {std::pair{"pp-", GateOutcome::no_answer}, {"ppu", GateOutcome::passed}}) {
    Results results = small_run(letters);
    results.run.selection = {"--suite host", "--suite other"};
    const Gate gate = judged(results).gate;
    EXPECT_EQ(gate.outcome, outcome);
    EXPECT_THAT(gate.reason, HasSubstr("no evidence came from: other."));
  }
}

TEST(GateDecision, AShardPassesForItselfOnly) {
  Results shard = small_run("p--");
  shard.run.shard = Shard{1, 3};
  EXPECT_EQ(judged(shard).gate.outcome, GateOutcome::shard_passed);
  EXPECT_EQ(judged(shard, {small_policy("[require]\nsuites = ['host']")}).gate.outcome,
            GateOutcome::no_answer);
}

TEST(GateDecision, ASavedDecisionLapsesWithWhatItRestsOn) {
  const auto upheld = [](Results results, days later) {
    uphold_gate(results, small_checklist(), kNoon + later);
    return results.gate.outcome;
  };
  Results waived = judged(small_run("fpp"), {small_policy(waiver_text("host.a", "2030-06-20"))});
  EXPECT_EQ(upheld(waived, days(5)), GateOutcome::passed);
  EXPECT_EQ(upheld(waived, days(6)), GateOutcome::failed);
  waived.checks[1].verdict = Verdict::fail;
  EXPECT_EQ(upheld(waived, days(0)), GateOutcome::failed);
  const Results attested =
      judged(small_run("ppp"), {small_policy("[require]\nphase = 1\n" + attestation_text("A-1"))});
  EXPECT_EQ(upheld(attested, days(300)), GateOutcome::no_answer);
}

Results random_decision(unsigned seed) {
  std::mt19937 random(seed);
  const auto letters = [&] {
    constexpr std::string_view kStates = "pppppffiue-.";
    return std::string{kStates[random() % kStates.size()], kStates[random() % kStates.size()],
                       kStates[random() % kStates.size()]};
  };
  std::string file;
  const auto sometimes = [&](const std::string& text) {
    file += random() % 5 == 0 ? text + "\n" : "";
  };
  file += "[require]\n";
  for (const char* line :
       {"phase = 1", "suites = ['host']", "items = ['B-1']", "attestations = false"}) {
    sometimes(line);
  }
  file += "[block]\n";
  for (const char* line : {"severity = 'critical'", "inconclusive = true", "unsupported = true"}) {
    sometimes(line);
  }
  for (const std::string& table :
       {waiver_text("host.a"), waiver_text("host.b") + "verdict = 'inconclusive'",
        waiver_text("other.c", "2030-01-01"), attestation_text("A-1"), attestation_text("B-1")}) {
    sometimes(table);
  }
  Grounds grounds{.policy = small_policy(file)};
  if (random() % 2 == 0) {
    grounds.baseline = small_run(letters());
  }
  Results results = small_run(letters());
  if (random() % 8 == 0) {
    results.run.shard = Shard{1, 2};
  }
  return judged(results, grounds);
}

TEST(GateDecision, JunitIsRedExactlyWhenTheGateIs) {
  std::map<GateOutcome, size_t> seen;
  size_t excused = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(seed);
    const Results results = random_decision(seed);
    ++seen[results.gate.outcome];
    pugi::xml_document junit;
    ASSERT_TRUE(junit.load_string(to_junit_text(results).c_str()));
    const bool is_red = exit_code(results.gate.outcome) != 0;
    EXPECT_EQ(!junit.select_nodes("//failure").empty(), is_red);
    EXPECT_TRUE(is_red || junit.select_nodes("//error").empty());
    for (const GateRuling& ruling : results.gate.rulings) {
      const std::string name =
          (find_check(results, ruling.subject) != nullptr ? "" : "gate: ") + ruling.subject;
      const pugi::xml_node shown =
          junit.select_node(("//testcase[@name='" + name + "']/*").c_str()).node();
      EXPECT_EQ(std::string_view(shown.name()) == "skipped", is_excused(ruling.effect)) << name;
      EXPECT_THAT(shown.text().get(), HasSubstr(ruling.reason));
      excused += is_excused(ruling.effect) ? 1 : 0;
    }
  }
  EXPECT_EQ(seen.size(), 4);
  EXPECT_GT(excused, 100);
}

TEST(GateDecision, ADecisionSurvivesBeingSavedAndUpheld) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    const Results results = random_decision(seed);
    Results loaded = parse_results(to_json_text(results), "r.json");
    uphold_gate(loaded, small_checklist(), kNoon);
    EXPECT_TRUE(loaded == results) << "seed " << seed;
  }
}

}  // namespace sandproof::gating
