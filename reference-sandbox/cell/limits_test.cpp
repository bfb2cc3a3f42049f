#include "reference-sandbox/cell/limits.h"

#include <gtest/gtest.h>

#include "common/error.h"

namespace cell {
namespace {

TEST(Limits, OptionsRoundTrip) {
  for (const Limit limit : kAllLimits) {
    for (const uint64_t value : {uint64_t{1048576}, uint64_t{2000001}}) {
      EXPECT_EQ(parse_limit_option(limit_option(limit, value))[limit], value);
    }
  }
}

TEST(Limits, BadOptionsAreRefused) {
  for (const char* text : {"memory", "memory=", "memory=1KiB", "memry=1GiB", "wall_time=5",
                           "wall_time=0s", "cpus=0", "files=-1", "files=1.5", "disk=1'\nx='"}) {
    EXPECT_THROW(parse_limit_option(text), common::InputError) << text;
  }
}

TEST(Limits, TheLowerValueHolds) {
  Limits limits = parse_limit_option("files=5");
  limits.tighten(parse_limit_option("files=9"));
  limits.tighten(parse_limit_option("cpus=0.1"));
  EXPECT_EQ(limits[Limit::Files], 5);
  EXPECT_EQ(limits[Limit::Cpus], 100);
  EXPECT_FALSE(limits[Limit::Memory]);
}

}  // namespace
}  // namespace cell
