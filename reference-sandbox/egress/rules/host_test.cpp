#include "reference-sandbox/egress/rules/host.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <random>

#include "common/text.h"

namespace egress {
namespace {

bool pattern_matches(std::string_view pattern, std::string_view host) {
  return HostPattern::parse(pattern).value().matches(Host::parse(host).value());
}

TEST(Host, HasOneForm) {
  EXPECT_EQ(Host::parse("WWW.Example.TEST.").value().name(), "www.example.test");
  EXPECT_EQ(Host::parse("[2001:DB8:0::0001]").value().in_url(), "[2001:db8::1]");
  EXPECT_TRUE(Host::parse("192.0.2.1").value().address());
  EXPECT_FALSE(Host::parse("1.0x.xn--bcher-kva.a_b").value().address());
}

TEST(Host, RefusesWhatIsOdd) {
  for (const std::string& text : common::split(
           ". .. .a a.. a..b a@b a:80 a/b a\\b a%2eb a\tb a\r -a.b *.a b\u00fccher.test a\u3002b "
           "127.1 2130706433 0x7f000001 0X7F.1 0177.0.0.1 127.0.0.01 127.0.0.1. 1.2.3.256 a.1 0x "
           "::1 [::1 [::1]. [127.0.0.1] [::ffff:127.0.0.1] [fe80::1%lo] [] [",
           ' ')) {
    EXPECT_FALSE(Host::parse(text)) << text;
  }
  for (const std::string& text :
       {std::string(), std::string("a\0.b", 4), std::string("192.0.2.1\0x", 11),
        std::string(64, 'a'), common::join(std::vector<std::string>(128, "a"), ".")}) {
    EXPECT_FALSE(Host::parse(text)) << text;
  }
}

TEST(Host, NoAcceptedNameIsAnAddressToTheCLibrary) {
  constexpr std::string_view kAlphabet = "0017xXf..";
  std::mt19937 generator(1);
  for (int round = 0; round < 20000; ++round) {
    std::string text(1 + generator() % 9, ' ');
    for (char& letter : text) {
      letter = kAlphabet[generator() % kAlphabet.size()];
    }
    in_addr ignored{};
    if (const auto host = Host::parse(text); host && !host->address()) {
      ASSERT_EQ(inet_aton(host->name().c_str(), &ignored), 0) << text;
    }
  }
}

TEST(HostPattern, MatchesWholeLabels) {
  EXPECT_TRUE(pattern_matches("A.test.", "a.TEST"));
  EXPECT_FALSE(pattern_matches("a.test", "b.a.test"));
  EXPECT_TRUE(pattern_matches("*.a.test", "c.b.a.test"));
  for (const char* host : {"a.test", "ba.test", "b.a.test.c", "b.a.tests", "test"}) {
    EXPECT_FALSE(pattern_matches("*.a.test", host)) << host;
  }
  for (const char* pattern : {"*", "*.", "*a.test", "a.*.test", "*.*.test", "*.192.0.2.1"}) {
    EXPECT_FALSE(HostPattern::parse(pattern)) << pattern;
  }
}

}  // namespace
}  // namespace egress
