#include "reference-sandbox/credentials/secret_mask.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "common/base64.h"
#include "common/text.h"
#include "reference-sandbox/credentials/reply_filter.h"

namespace credentials {
namespace {

constexpr std::string_view kMaskedSecret = "k3y/With+odd&\"chars>?~_Zz9";

SecretMask mask_of(std::string_view secret) {
  SecretMask mask;
  mask.add(secret);
  return mask;
}

std::string masked(std::string text, std::string_view secret = kMaskedSecret) {
  mask_of(secret).apply(text);
  return text;
}

std::vector<std::string> spellings_of_secret() {
  const std::string hex = common::to_hex(kMaskedSecret);
  std::vector<std::string> all = {std::string(kMaskedSecret),
                                  common::lowercase(kMaskedSecret),
                                  hex,
                                  "k3y%2FWith%2bodd%26%22chars%3E%3F~_Zz9",
                                  R"(k3y\/With\u002Bodd\u0026\"chars\x3e?~_Zz9)",
                                  "k3y&#x2F;With&#43;odd&amp;&quot;chars&gt;?~_Zz9",
                                  ""};
  for (size_t at = 0; at < hex.size(); at += 2) {
    all.back() += "\\u00" + hex.substr(at, 2);
  }
  return all;
}

TEST(SecretMask, OverwritesEachSpellingAndNothingElse) {
  for (const std::string& spelling : spellings_of_secret()) {
    EXPECT_EQ(masked("<" + spelling + ">"), "<" + std::string(spelling.size(), '*') + ">");
  }
}

TEST(SecretMask, FindsBase64AtEachAlignmentInEitherAlphabet) {
  for (const char* lead : {"", "u", "u:", "me:"}) {
    const std::string plain = common::to_base64(common::concat(lead, kMaskedSecret, "tail"));
    for (const std::string& text :
         {plain, common::replace_all(common::replace_all(plain, "+", "-"), "/", "_"),
          common::replace_all(common::replace_all(plain, "+", "%2B"), "/", "\\/")}) {
      EXPECT_GE(std::ranges::count(masked(text), '*'), kMaskedSecret.size() * 8 / 6 - 1) << text;
    }
  }
}

TEST(SecretMask, FindsUtf16) {
  using namespace std::string_literals;
  EXPECT_EQ(masked("s\0e\0c\0r\0e\0t\0-\0x\0"s, "secret-x"), std::string(15, '*') + '\0');
}

TEST(SecretMask, FindsASecretThatLooksEscapedOrOverlapsItself) {
  EXPECT_EQ(masked("a%25b&amp;c", "a%25b&amp;c"), "***********");
  EXPECT_EQ(masked("abababababab", "abababab"), "************");
}

TEST(SecretMask, TreatsARightGuessAtAPartLikeAWrongOne) {
  const SecretMask mask = mask_of(kMaskedSecret);
  for (size_t size = 1; size < kMaskedSecret.size(); ++size) {
    const std::string guess = common::concat("say ", kMaskedSecret.substr(0, size));
    EXPECT_EQ(masked(guess + "#"), guess + "#");
    EXPECT_EQ(mask.undecided(guess), mask.undecided("say " + std::string(size, '#')));
  }
}

TEST(ReplyFilter, GivesTheSameBodyHoweverItIsCut) {
  const SecretMask mask = mask_of(kMaskedSecret);
  std::mt19937 random(5);
  for (int round = 0; round < 50; ++round) {
    std::string body;
    for (const std::string& spelling : spellings_of_secret()) {
      body += std::string(random() % 600, random() % 4 == 0 ? ' ' : 'k') + spelling;
    }
    ReplyFilter filter(mask);
    std::string passed;
    for (size_t at = 0, size = 0; at < body.size(); at += size) {
      size = 1 + random() % 90;
      passed += filter.mask_body(body.substr(at, size), at + size >= body.size());
    }
    ASSERT_EQ(passed, masked(body));
  }
}

TEST(ReplyFilter, HoldsNothingOfAWholeEventAndLittleOfALongWord) {
  const SecretMask mask = mask_of(kMaskedSecret);
  ReplyFilter filter(mask);
  EXPECT_EQ(filter.mask_body("data: k3y\n\n", false), "data: k3y\n\n");
  EXPECT_GT(filter.mask_body(std::string(5000, 'x'), false).size(), 4000);
}

}  // namespace
}  // namespace credentials
