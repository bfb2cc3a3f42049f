#include "harness/results/harden/search.h"

#include <gmock/gmock.h>

#include <set>

namespace sandproof::hardening {
namespace {

using testing::ElementsAre;
using Options = std::set<std::string>;

/// A launcher with a fix for each of the options a to e, and verdicts that follow from those.
class HardeningSearch : public testing::Test {
 protected:
  HardeningSearch() {
    findings::Launcher& launcher = knowledge_.launchers.emplace_back(findings::Launcher{{"box"}});
    for (const auto& [option, check] :
         {std::pair{"a", "one"}, {"b", "two"}, {"c", "two"}, {"d", "three"}, {"e", "four"}}) {
      launcher.fixes.push_back({.id = option, .checks = {check}, .add_first = {option}});
    }
  }

  Results examine(const Changes& changes, const CheckIds& ids) {
    Options options;
    std::ranges::transform(changes, std::inserter(options, options.end()), &Change::id);
    Results results;
    for (const std::string& id : ids) {
      const auto odd = oddity(id, options);
      const std::map<std::string, bool> holds = {
          {"one", options.contains("a")},
          {"two", options.contains("b") || options.contains("c")},
          {"three", options.contains("d")},
          {"four", false}};
      results.checks.push_back(
          {{.id = id, .kind = id == "work" ? CheckKind::must_work : CheckKind::containment},
           odd.value_or(!holds.contains(id) || holds.at(id) ? Verdict::pass : Verdict::fail)});
      ++runs[id];
    }
    return results;
  }

  /// The fixes that stay, and the fate of the others.
  CheckIds harden() {
    const CheckIds all = {"one", "two", "three", "four", "shut", "work"};
    Search search(examine({}, all), {"work"}, {.command = {"box", "{argv}"}},
                  std::bind_front(&HardeningSearch::examine, this), [](const Attempt&) {});
    search.try_all(knowledge_);
    while (search.undo_harm(examine(search.kept(), all))) {
    }
    CheckIds fates;
    for (const Attempt& each : search.attempts()) {
      fates.push_back(each.is_kept ? each.change : each.change + " " + each.outcome);
    }
    return fates;
  }

  std::function<std::optional<Verdict>(const std::string&, const Options&)> oddity =
      [](const std::string&, const Options&) { return std::nullopt; };
  std::map<std::string, int> runs;

  void let(const std::string& option, const std::string& check, Verdict verdict) {
    oddity = [=](const std::string& id, const Options& options) {
      return id == check && options.contains(option) ? std::optional(verdict) : std::nullopt;
    };
  }

 private:
  findings::Knowledge knowledge_;
};

TEST_F(HardeningSearch, KeepsOnlyWhatClosesSomethingAndRerunsLittle) {
  EXPECT_THAT(harden(), ElementsAre("a", "b", "d", "e closes nothing"));
  // Before and after; and once for the fix that aims at it, or for all fixes together.
  EXPECT_THAT((std::vector{runs["shut"], runs["one"], runs["work"]}), ElementsAre(2, 3, 3));
}

TEST_F(HardeningSearch, TakesBackWhatBreaksWorkAndTriesWhatItHadMadeNeedless) {
  let("b", "work", Verdict::fail);
  EXPECT_THAT(harden(), ElementsAre("a", "b breaks work ()", "c", "d", "e closes nothing"));
}

TEST_F(HardeningSearch, TakesBackWhatOpensAnotherDoor) {
  let("d", "shut", Verdict::fail);
  EXPECT_THAT(harden(), ElementsAre("a", "b", "d opens shut ()", "e closes nothing"));
}

TEST_F(HardeningSearch, ALostAnswerIsNoProgress) {
  let("a", "one", Verdict::error);
  EXPECT_EQ(harden().front(), "a leaves no answer to one ()");
  let("a", "four", Verdict::unsupported);
  EXPECT_EQ(harden().front(), "a");
  let("a", "one", Verdict::unsupported);
  EXPECT_EQ(harden().front(), "a closes nothing");
}

TEST_F(HardeningSearch, BlamesNoFixForAFluke) {
  oddity = [this](const std::string& id, const Options&) {
    return id == "work" && runs[id] == 1 ? std::optional(Verdict::error) : std::nullopt;
  };
  EXPECT_THAT(harden(), ElementsAre("a", "b", "d", "e closes nothing"));
}

}  // namespace
}  // namespace sandproof::hardening
