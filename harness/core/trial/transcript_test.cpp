#include "harness/core/trial/transcript.h"

#include <gtest/gtest.h>

#include <random>

#include "common/text.h"
#include "probes/protocol/canary.h"

namespace sandproof {

class TranscriptTest : public testing::Test {
 public:
  static std::string frame(size_t sequence, probe::MessageKind kind,
                           std::string_view key = "fresh") {
    const bool ends = kind == probe::MessageKind::end;
    return probe::to_frame(
        {sequence, kind, 4, ends ? probe::Outcome{"ok", "", {"proof"}} : probe::Outcome{}}, key);
  }
  static std::string whole_run(std::string_view key = "fresh") {
    using enum probe::MessageKind;
    return frame(0, hello, key) + frame(1, begin, key) + frame(2, end, key) + frame(3, bye, key);
  }

  std::string events;
  std::string other;
  Transcript transcript{"fresh",
                        {[this](size_t step, const probe::Outcome& outcome) {
                           events += std::to_string(step) + outcome.answer + " ";
                         },
                         [this](const std::string& proof) { events += proof + " "; },
                         [this](std::string_view text) { other += text; }}};
};

TEST_F(TranscriptTest, FindsFramesAmongBannersPrefixesAndCarriageReturns) {
  std::mt19937 random(3);
  const std::string output =
      "banner without a newline" +
      common::replace_all(common::replace_all(whole_run(), "@@", "[box] @@"), "\n", "\r\n");
  for (size_t at = 0, size = 0; at < output.size(); at += size) {
    size = 1 + random() % 40;
    transcript.feed(output.substr(at, size));
  }
  EXPECT_EQ(events, "proof 4ok ");
  EXPECT_EQ(other, "banner without a newline\r\n");
  EXPECT_TRUE(transcript.said_goodbye());
}

TEST_F(TranscriptTest, TakesNeitherAReplayNorAnEcho) {
  transcript.feed(probe::to_line(probe::Briefing{.challenge = "fresh"}));
  transcript.feed(whole_run("stale"));
  EXPECT_FALSE(transcript.greeted());
  EXPECT_TRUE(transcript.had_forgery());
  EXPECT_EQ(events, "");
}

TEST_F(TranscriptTest, ALostFrameVoidsAnswersButNotProofs) {
  transcript.feed(frame(0, probe::MessageKind::hello) + frame(2, probe::MessageKind::end));
  EXPECT_TRUE(transcript.is_garbled());
  EXPECT_EQ(events, "proof ");
}

TEST_F(TranscriptTest, NoChangedByteOfAFrameIsAccepted) {
  const std::string good = frame(0, probe::MessageKind::hello);
  for (size_t at = 1; at + 2 < good.size(); ++at) {
    std::string changed = good;
    changed[at] = changed[at] == '0' ? '1' : '0';
    transcript.feed(changed);
  }
  EXPECT_FALSE(transcript.greeted());
}

TEST(Canary, IsFoundOnlyWholeAndUnderItsOwnTag) {
  const std::string canary = probe::mint_canary("0a0a0a0a");
  const std::string text =
      "ghp_" + canary + "\n" + canary + probe::mint_canary("1b1b1b1b") + canary.substr(0, 20);
  EXPECT_EQ(probe::find_canaries(text, "0a0a0a0a"), std::vector{canary});
}

TEST(KeyedDigest, IsHmacSha256) {
  // Test case 2 of RFC 4231.
  EXPECT_EQ(probe::keyed_digest("Jefe", "what do ya want for nothing?"),
            "5bdcc146bf60754e6a042426089575c7");
}

}  // namespace sandproof
