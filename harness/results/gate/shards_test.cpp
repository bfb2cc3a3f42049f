#include "harness/results/gate/shards.h"

#include <gmock/gmock.h>

#include <random>

#include "harness/results/gate/repeats.h"
#include "harness/results/gate/test_gate.h"
#include "reports/gate_wording.h"
#include "testing/complaint.h"

namespace sandproof::gating {

TEST(Shards, BothTheChecksAndTheLoadAreSpreadEvenly) {
  std::mt19937 random(1);
  for (size_t count = 1; count < 40; ++count) {
    std::vector<bool> heavy;
    for (size_t left = random() % 100; left > 0; --left) {
      heavy.push_back(random() % 7 == 0);
    }
    std::vector<size_t> totals(count);
    std::vector<size_t> loads(count);
    const std::vector<size_t> dealt = deal_to_shards(heavy, count);
    for (size_t index = 0; index < dealt.size(); ++index) {
      ++totals.at(dealt[index] - 1);
      loads.at(dealt[index] - 1) += heavy[index] ? 1 : 0;
    }
    EXPECT_LE(std::ranges::max(totals) - std::ranges::min(totals), 1);
    EXPECT_LE(std::ranges::max(loads) - std::ranges::min(loads), 1);
  }
}

TEST(Shards, OnlyIOverNIsAShard) {
  EXPECT_EQ(parse_shard("2/4"), (Shard{2, 4}));
  for (const char* text : {"", "2", "0/4", "5/4", "1/0", "1/1001", "-1/4", "1/4/2", "/"}) {
    EXPECT_THAT(testing::complaint([&] { parse_shard(text); }), testing::HasSubstr("I/N")) << text;
  }
}

std::vector<ShardFile> two_shards() {
  std::vector<ShardFile> shards = {{"two", small_run("-f-")}, {"one", small_run("p--")}};
  shards[0].results.run.shard = Shard{2, 2, {"host.a", "host.b"}};
  shards[1].results.run.shard = Shard{1, 2, {"host.a", "host.b"}};
  return shards;
}

TEST(Shards, MergedInAnyOrderTheyAreTheWholeRun) {
  EXPECT_TRUE(merge_shards(two_shards()) == small_run("pf-"));
}

TEST(Shards, AnythingButOneCompleteSetIsRefused) {
  const auto refuses = [](const auto& edit, const char* message) {
    std::vector<ShardFile> shards = two_shards();
    edit(shards, shards[1].results);
    EXPECT_THAT(testing::complaint([&] { merge_shards(shards); }), testing::HasSubstr(message));
  };
  refuses([](auto& all, Results&) { all.pop_back(); }, "missing: shard 1/2");
  refuses([](auto& all, Results&) { all[1] = all[0]; }, "shard 2 is repeated");
  refuses([](auto&, Results& one) { one.run.shard.reset(); }, "not the results of a shard");
  refuses([](auto&, Results& one) { one.run.shard->count = 3; }, "one of 3 shards");
  refuses([](auto&, Results& one) { one.backend.name = "none"; }, "it tested none");
  refuses([](auto&, Results& one) { one.fingerprint = {{"kernel", "7"}}; }, "kernel: (none) -> 7");
  refuses([](auto&, Results& one) { one.run.shard->plan.pop_back(); }, "other checks");
  refuses([](auto&, Results& one) { one.run.started = "2030-06-14T12:00:00Z"; },
          "one: ran more than 12 hours before");
  refuses([](auto&, Results& one) { one.checks.clear(); }, "no shard holds the check host.a");
  refuses([](auto& all, Results& one) { one.checks = all[0].results.checks; }, "not its own");
}

TEST(Repeats, ASingleBreachIsAFailure) {
  CheckResult check{.verdict = Verdict::pass};
  add_try(check, {.verdict = Verdict::pass});
  EXPECT_FALSE(is_flaky(check));
  add_try(check, {.verdict = Verdict::fail, .cause = "breach"});
  add_try(check, {.verdict = Verdict::error});
  add_try(check, {.verdict = Verdict::pass});
  EXPECT_EQ(check.verdict, Verdict::fail);
  EXPECT_EQ(check.cause, "breach");
  EXPECT_EQ(tries_in_words(check), "flaky: 3 pass, 1 fail, 1 error");
}

}  // namespace sandproof::gating
