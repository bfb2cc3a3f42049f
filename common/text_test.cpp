#include "common/text.h"

#include <gtest/gtest.h>

#include <random>

namespace common {

TEST(Printable, EscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("a\x1b[2Jb\r"), "a\\x1b[2Jb\\x0d");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(printable(from_hex("e280ae").value()), "\\xe2\\x80\\xae");
  EXPECT_EQ(printable("café ✓\n\t"), "café ✓\n\t");
  EXPECT_EQ(printable_line("a\nb"), "a\\nb");
}

TEST(Printable, EscapesMalformedUtf8) {
  EXPECT_EQ(printable("\xc0\xaf"), "\\xc0\\xaf");
  EXPECT_EQ(printable("\xed\xa0\x80"), "\\xed\\xa0\\x80");
  EXPECT_EQ(printable("\xe2\x9c"), "\\xe2\\x9c");
}

TEST(Text, RandomBytesSurviveHexAndBecomeStablyPrintable) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 16, '\0');
    for (char& byte : bytes) {
      byte = static_cast<char>(random());
    }
    EXPECT_EQ(from_hex(to_hex(bytes)), bytes);
    EXPECT_EQ(printable(printable(bytes)), printable(bytes));
  }
  EXPECT_FALSE(from_hex("0g"));
  EXPECT_FALSE(from_hex("abc"));
}

TEST(Shorten, CutsBetweenCharacters) {
  EXPECT_EQ(shorten("aé", 2), "a...");
  EXPECT_EQ(shorten("aé", 3), "aé");
}

TEST(ShellQuote, QuotesOnlyWhatNeedsIt) {
  EXPECT_EQ(shell_quote("host.read-file"), "host.read-file");
  EXPECT_EQ(shell_quote(""), "''");
  EXPECT_EQ(shell_quote("it's $(x)"), "'it'\\''s $(x)'");
}

TEST(Suggest, NamesTheNearestWordOrListsAll) {
  EXPECT_EQ(suggest("comand", {"name", "command"}), "did you mean \"command\"?");
  EXPECT_EQ(suggest("zzzzzzzz", {"name", "command"}), "use one of: name, command");
}

}  // namespace common
