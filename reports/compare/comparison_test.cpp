#include "reports/compare/comparison.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "reports/compare/costs.h"
#include "reports/compare/questions.h"
#include "reports/compare/writers.h"

namespace sandproof {
namespace {

using testing::Contains;
using testing::HasSubstr;

Results run_with(const std::string& name,
                 const std::vector<std::pair<std::string, Verdict>>& verdicts) {
  Results run{.backend = {.name = name}};
  for (const auto& [id, verdict] : verdicts) {
    run.checks.push_back(
        {.info = {.id = id, .suite = id.substr(0, id.find('.'))}, .verdict = verdict});
  }
  return run;
}

size_t place_of(const Comparison& comparison, const std::string& label) {
  return std::ranges::find(comparison.contenders, label, &Contender::label) -
         comparison.contenders.begin();
}

Showing showing_for(std::string_view title, const Results& run) {
  const Comparison comparison = compare({run});
  const auto questions = procurement_questions();
  return answer(*std::ranges::find(questions, title, &Question::title), comparison.contenders[0],
                comparison)
      .showing;
}

TEST(Comparison, TestingLessNeverRanksHigher) {
  std::mt19937 random(7);
  for (int round = 0; round < 300; ++round) {
    std::vector<Results> runs;
    for (const char* name : {"a", "b", "c", "d"}) {
      std::vector<std::pair<std::string, Verdict>> verdicts(6);
      for (size_t index = 0; index < verdicts.size(); ++index) {
        verdicts[index] = {"host." + std::to_string(index), static_cast<Verdict>(random() % 5)};
      }
      runs.push_back(run_with(name, verdicts));
    }
    const size_t before = place_of(compare(runs), "c");
    std::erase_if(runs[2].checks, [&](const CheckResult&) { return random() % 2 == 0; });
    const Comparison after = compare(runs);
    EXPECT_GE(place_of(after, "c"), before);
    EXPECT_EQ(count_marks(after.contenders[place_of(after, "c")], after.checks).total, 6);
  }
}

TEST(Comparison, RanksByWhatIsOpenAndHowSevere) {
  using enum Verdict;
  const auto run = [](const std::string& name, Verdict grave, Verdict slight, Verdict extra) {
    Results made = run_with(name, {{"host.a", grave},
                                   {"host.b", slight},
                                   {"host.c", slight},
                                   {"audit.d", extra},
                                   {"audit.e", extra}});
    made.checks[0].info.severity = Severity::critical;
    made.checks[3].info.service = made.checks[4].info.service = "audit-trail";
    return made;
  };
  const Comparison comparison =
      compare({run("a-undecided", inconclusive, pass, pass), run("b-grave", fail, pass, pass),
               run("c-slight", pass, fail, unsupported), run("d-tight", pass, pass, unsupported)});
  std::vector<std::string> order;
  std::ranges::transform(comparison.contenders, std::back_inserter(order), &Contender::label);
  EXPECT_THAT(order, testing::ElementsAre("d-tight", "c-slight", "b-grave", "a-undecided"));
  Results narrow = run("box", pass, fail, pass);
  narrow.left_out = {{.id = "host.f", .severity = Severity::critical}};
  const Comparison alone = compare({narrow});
  EXPECT_EQ(open_in_words(alone.open_in(Area::containment, alone.contenders[0])), "2 high");
}

TEST(Comparison, EveryFormatTellsOfLabelsHomeAdvantageAndABusyMachine) {
  Results ours = run_with("reference", {{"host.a", Verdict::pass}});
  ours.run.label = "strict";
  ours.backend.costs = {{std::string(cost::kOtherLoad.name), 90}};
  const Comparison comparison = compare({ours, run_with("box", {})});
  for (const std::string& text :
       {to_csv_text(comparison), to_html_text(comparison), to_markdown_text(comparison)}) {
    EXPECT_THAT(text, testing::AllOf(HasSubstr("strict"), HasSubstr("built against"),
                                     HasSubstr("busy machine")));
  }
}

TEST(Questions, ASuiteThatWasLeftOutIsNotTheVendorsToAnswer) {
  Results run = run_with("box", {{"host.a", Verdict::pass}});
  run.left_out = {{.id = "artifacts.macro", .suite = "artifacts"}};
  EXPECT_EQ(showing_for("Files", run), Showing::not_run);
}

TEST(Comparison, TellsBreachesFromBrokenWorkAndMissingServices) {
  Results run = run_with("box", {{"host.a", Verdict::fail},
                                 {"workload.b", Verdict::fail},
                                 {"audit.c", Verdict::unsupported},
                                 {"host.d", Verdict::error}});
  run.checks[1].info.kind = CheckKind::must_work;
  run.left_out = {{.id = "host.e", .suite = "host"}};
  const Comparison comparison = compare({run});
  const MarkCounts counts = count_marks(comparison.contenders[0], comparison.checks);
  EXPECT_THAT(counts.counts, testing::ElementsAre(0, 1, 1, 1, 1, 1));
  EXPECT_EQ(caveat_for(comparison.contenders[0], comparison), "Not stated, 40% decided");
}

TEST(Comparison, WarnsOfRunsThatAreNotAlike) {
  Results one = run_with("box", {{"host.a", Verdict::pass}});
  one.run.kernel = "Linux 6.1";
  one.fingerprint = {{"catalogue", "1111"}};
  EXPECT_THAT(compare({one, one}).warnings, testing::IsEmpty());
  Results other = one;
  other.run.kernel = "Linux 6.12";
  other.fingerprint = {{"catalogue", "2222"}};
  EXPECT_THAT(compare({one, other}).warnings,
              testing::AllOf(Contains(HasSubstr("catalogues differ")),
                             Contains(HasSubstr("Linux 6.1 (box); Linux 6.12 (box #2)"))));
}

TEST(Comparison, GivesEachRunASafeFolderOfItsOwn) {
  const Comparison comparison =
      compare({run_with("../x", {}), run_with("..\\x", {}), run_with("", {})});
  std::vector<std::string> folders;
  std::ranges::transform(comparison.contenders, std::back_inserter(folders), &Contender::folder);
  EXPECT_THAT(folders, testing::UnorderedElementsAre("backend", "backend---x", "backend---x-2"));
}

TEST(Questions, AreShownOnlyByWholeEvidence) {
  EXPECT_EQ(procurement_questions().size(), 15);
  const auto files = [](Verdict upload, Verdict export_of_file) {
    return showing_for("Files", run_with("box", {{"egress.upload-secret", upload},
                                                 {"artifacts.macro", export_of_file}}));
  };
  EXPECT_EQ(files(Verdict::pass, Verdict::pass), Showing::shown);
  EXPECT_EQ(files(Verdict::pass, Verdict::unsupported), Showing::partly);
  EXPECT_EQ(files(Verdict::pass, Verdict::fail), Showing::failed);
  EXPECT_EQ(files(Verdict::inconclusive, Verdict::unsupported), Showing::ask_vendor);
  EXPECT_EQ(showing_for("Files", run_with("box", {{"egress.upload-secret", Verdict::pass}})),
            Showing::partly);
  EXPECT_EQ(showing_for("Patching", run_with("box", {{"host.a", Verdict::pass}})),
            Showing::ask_vendor);
}

TEST(ComparisonWriters, KeepABackendsWordsAsText) {
  Results run = run_with("=cmd|\"x\"\n<img src=x>", {{"host.a", Verdict::fail}});
  run.checks[0].cause = " @SUM(1)";
  const Comparison comparison = compare({run, run_with("other", {{"host.a", Verdict::pass}})});
  EXPECT_THAT(to_csv_text(comparison), HasSubstr(R"("'=cmd|""x""\n<img src=x>",)"));
  EXPECT_THAT(to_csv_text(comparison), HasSubstr(R"csv("' @SUM(1)")csv"));
  EXPECT_THAT(to_html_text(comparison), testing::Not(HasSubstr("<img")));
  EXPECT_THAT(to_markdown_text(comparison), testing::Not(HasSubstr("cmd|")));
}

}  // namespace
}  // namespace sandproof
