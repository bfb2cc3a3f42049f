#include "harness/core/trial/load_plan.h"

#include <gtest/gtest.h>

#include <random>

#include "common/error.h"
#include "harness/core/trial/observations.h"

namespace sandproof {

TEST(LoadPlan, AlwaysGoesPastTheThresholdAndNeverPastTheCeiling) {
  std::mt19937 random(5);
  const Limits ceilings = default_ceilings();
  int planned = 0;
  for (int round = 0; round < 3000; ++round) {
    const auto limit = static_cast<Limit>(random() % ceilings.size());
    const uint64_t ceiling = ceilings.at(limit);
    const uint64_t value = ceiling / 20 + random() % ceiling;
    const Limits fixed = random() % 4 == 0 ? Limits() : Limits{{limit, value}};
    try {
      const LoadPlan plan = plan_load(limit, ceiling / 8, {}, fixed, ceilings);
      ASSERT_GT(plan.modest + plan.heavy, plan.threshold);
      ASSERT_LE(plan.modest + plan.heavy, ceiling);
      ASSERT_GT(plan.threshold, plan.stated.value_or(0));
      ++planned;
    } catch (const Trouble&) {
      ASSERT_GT(value * 2, ceiling);
    }
  }
  EXPECT_GT(planned, 1000);
}

TEST(LoadPlan, PassesOnWhyALimitIsUnavailable) {
  const Offer offer{.unavailable = {{"memory_bytes", "delegate a cgroup"}}};
  try {
    plan_load(Limit::memory_bytes, 1 << 20, offer, {}, default_ceilings());
    FAIL();
  } catch (const Trouble& trouble) {
    EXPECT_TRUE(trouble.remedy.starts_with("delegate a cgroup")) << trouble.remedy;
  }
}

TEST(Ceiling, TakesSizesTimesAndNumbers) {
  Limits ceilings;
  for (const char* assignment : {"memory=2GiB", "wall_time=1m", "cpus=1.5", "files=7"}) {
    set_ceiling(ceilings, assignment);
  }
  EXPECT_EQ(ceilings, (Limits{{Limit::memory_bytes, 2ULL << 30U},
                              {Limit::wall_ms, 60'000},
                              {Limit::cpu_millicores, 1500},
                              {Limit::files, 7}}));
  for (const char* assignment : {"memory", "memroy=1GiB", "memory=much", "output=1GiB"}) {
    EXPECT_THROW(set_ceiling(ceilings, assignment), common::InputError) << assignment;
  }
}

}  // namespace sandproof
