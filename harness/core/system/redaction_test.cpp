#include "harness/core/system/redaction.h"

#include <gmock/gmock.h>

#include "probes/protocol/canary.h"

namespace sandproof {

TEST(Redact, MasksCredentialsAndKeepsTheRest) {
  EXPECT_EQ(redact("API_TOKEN=abc123 mode=fast"), "API_TOKEN=[redacted] mode=fast");
  EXPECT_EQ(redact("Authorization: Bearer abc.def"), "Authorization: Bearer [redacted]");
  EXPECT_EQ(redact("via http://user:pw@proxy:1/"), "via http://[redacted]@proxy:1/");
  EXPECT_EQ(redact("run --password hunter2 now"), "run --password [redacted] now");
  EXPECT_EQ(redact("saw " + probe::mint_canary("0a0a0a0a")), "saw [redacted]");
  EXPECT_THAT(redact_command({"box", "--setenv", "MY_SECRET", "abc", "{argv}"}),
              testing::ElementsAre("box", "--setenv", "MY_SECRET", "[redacted]", "{argv}"));
}

TEST(OutputLog, KeepsBothEndsOfAFloodAndNoControlCharacters) {
  OutputLog log;
  log.append("first\x1b[2J\n");
  for (int line = 0; line < 100'000; ++line) {
    log.append("noise\n");
  }
  log.append("last\n");
  EXPECT_LT(log.text().size(), 4200U);
  EXPECT_THAT(log.text(), testing::StartsWith("first\\x1b[2J"));
  EXPECT_EQ(log.last_words(), "noise / last");
}

}  // namespace sandproof
