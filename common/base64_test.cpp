#include "common/base64.h"

#include <gmock/gmock.h>

namespace common {

TEST(Base64, GoesThereAndBack) {
  for (const auto& [bytes, text] :
       std::vector<std::pair<std::string, std::string>>{{"", ""},
                                                        {"f", "Zg=="},
                                                        {"fo", "Zm8="},
                                                        {"foo", "Zm9v"},
                                                        {"\xff\xfe\xfd?", "//79Pw=="}}) {
    EXPECT_EQ(to_base64(bytes), text);
    EXPECT_EQ(from_base64(text), bytes);
  }
}

TEST(Base64, IsStrictUnlessAskedToBeLoose) {
  for (const char* text : {"Zg", "Zg=", "Z===", "====", "Zm9v\n", "Zg==Zg==", "Zm-_"}) {
    EXPECT_EQ(from_base64(text), std::nullopt) << text;
  }
  EXPECT_EQ(from_loose_base64("Zm9v\r\n Zg"), "foof");
  EXPECT_EQ(from_loose_base64("Zm9v!"), std::nullopt);
}

TEST(Base64, ACoreStandsInEveryEncodingThatHoldsTheBytes) {
  const auto cores = base64_cores("a secret");
  for (size_t lead = 0; lead < 6; ++lead) {
    EXPECT_GE(cores.at(lead % 3).size(), 10U);
    EXPECT_THAT(to_base64(std::string(lead, '\xff') + "a secret\xff"),
                testing::HasSubstr(cores.at(lead % 3)));
  }
}

}  // namespace common
