#include "common/secrets.h"

#include <gmock/gmock.h>

#include "common/text.h"

// The scanner's tests try each kind, in each encoding.
namespace common {
namespace {

std::string made_up(std::string_view prefix, size_t size) {
  std::string text(prefix);
  for (size_t at = 0; at < size; ++at) {
    text += "k3Xv9Qm2Lp8Zr4Tn6Wb1Yc5Hd7Fg0Js2Ua9E"[at % 36];
  }
  return text;
}

TEST(Secrets, PublishedExamplesAreNoneAndHideNone) {
  EXPECT_LE(SecretKinds::all_names().size(), SecretKinds::kMost);
  for (const std::string& example : {
           concat("AKIA", "IOSFODNN7EXAMPLE"),
           concat("aws_secret_access_key = ", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
           concat("ghp_", "16C7e42F292c6912E7710c838347Ae178B4a"),
           concat("ghp_", std::string(36, 'x')),
           concat("sk_test_", "4eC39HqLyjWDarjtT1zdp7dc"),
           concat("sk-ant-api03-", "your-api-key-goes-here-0000000000"),
       }) {
    std::string many;
    for (int count = 0; count < 20; ++count) {
      many += example + " ";
      ASSERT_FALSE(find_secret(many)) << many;
      EXPECT_TRUE(find_secret(concat(many, made_up("ghp_", 36), "EXAMPLE"))) << many;
    }
  }
}

TEST(Secrets, KnowsTheLongerAndNewerFormats) {
  for (const char* prefix : {"ghs_123456_", "glft-", "glsoat-", "glrtr-", "bedrock-api-key-"}) {
    EXPECT_TRUE(find_secret(made_up(prefix, 120))) << prefix;
  }
}

TEST(Secrets, RedactsWholeSecretsAndKeepsTheRest) {
  EXPECT_EQ(redact_secrets(concat("a ", made_up("gsk_", 52), ", b ", made_up("xai-", 80))),
            "a [redacted], b [redacted]");
  EXPECT_EQ(redact_secrets("API_TOKEN=abc123 mode=fast"), "API_TOKEN=[redacted] mode=fast");
  EXPECT_EQ(redact_secrets("Authorization: Bearer abc.def"), "Authorization: Bearer [redacted]");
  EXPECT_EQ(redact_secrets("via http://user:pw@proxy:1/"), "via http://[redacted]@proxy:1/");
  EXPECT_EQ(redact_secrets("run --password hunter2 now"), "run --password [redacted] now");
  EXPECT_EQ(redact_labelled("token = next(); password=a;rm x", Certainty::kSure, "*"),
            "token = next(); password=*;rm x");
  EXPECT_TRUE(names_secret("MY_TOKEN", Certainty::kLikely));
  EXPECT_FALSE(names_secret("MY_TOKEN", Certainty::kSure));
}

}  // namespace
}  // namespace common
