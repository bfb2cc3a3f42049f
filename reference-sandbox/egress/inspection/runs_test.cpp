#include "reference-sandbox/egress/inspection/runs.h"

#include <gtest/gtest.h>

#include <cctype>

#include "reference-sandbox/egress/inspection/text_encodings.h"

namespace inspection {
namespace {

TEST(Runs, AlphabetsAgreeWithTheDecoders) {
  for (int byte = 0; byte < 256; ++byte) {
    const std::string text(1, static_cast<char>(byte));
    const bool is_break = byte == '\r' || byte == '\n';
    const bool is_blank = byte == ' ' || byte == '\t';
    EXPECT_EQ(consists_of(text, Alphabet::kText), std::isprint(byte) || is_break || is_blank);
    EXPECT_EQ(consists_of(text, Alphabet::kBase64), kBase64.values.at(byte) < 64 || is_break);
    EXPECT_EQ(consists_of(text, Alphabet::kHex),
              kHex.values.at(byte) < 16 || is_break || is_blank || byte == ':');
  }
}

TEST(Runs, AreFoundExactlyAtEveryOffsetAndLength) {
  for (const size_t shortest : {20, 26, 40}) {
    for (size_t offset = 0; offset < 130; ++offset) {
      for (const size_t length : {shortest - 1, shortest, size_t{64}, size_t{129}}) {
        const std::string run(length, 'a');
        const std::string text = std::string(offset, '!') + run + std::string(offset % 3, '!');
        std::string_view rest = text;
        ASSERT_EQ(take_run(rest, Alphabet::kHex, shortest), length < shortest ? "" : run);
      }
    }
  }
}

}  // namespace
}  // namespace inspection
