#include "common/units.h"

#include <gtest/gtest.h>

namespace common {

TEST(Units, ReadsSizesAndDurations) {
  EXPECT_EQ(parse_bytes("64 MiB"), 64 * kMiB);
  EXPECT_EQ(parse_bytes("1.5kb"), 1500U);
  EXPECT_EQ(parse_duration("1.5 s"), std::chrono::milliseconds(1500));
  EXPECT_EQ(parse_count("12"), 12U);
}

TEST(Units, RefusesWhatIsAmbiguousOrAbsurd) {
  for (const char* text : {"", "64", "64M", "1,5 MiB", "-1 B", "nan B", "inf B", "99999999 GiB"}) {
    EXPECT_FALSE(parse_bytes(text)) << text;
  }
  EXPECT_FALSE(parse_duration("30"));
  EXPECT_FALSE(parse_count("12x"));
}

TEST(Units, WritesForPeople) {
  EXPECT_EQ(format_bytes(1536), "1.5 KiB");
  EXPECT_EQ(format_bytes(0), "0 B");
  EXPECT_EQ(format_duration(std::chrono::seconds(2)), "2 s");
}

}  // namespace common
