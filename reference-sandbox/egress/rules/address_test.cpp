#include "reference-sandbox/egress/rules/address.h"

#include <gtest/gtest.h>

#include <map>

#include "common/text.h"

namespace egress {
namespace {

bool in_range(std::string_view range, std::string_view address) {
  return AddressRange::parse(range).value().contains(Address::parse(address).value());
}

TEST(Address, ClassesHoldAtTheirEdgesAndThroughTranslation) {
  using enum AddressClass;
  const std::map<AddressClass, std::string_view> examples{
      {kPublic,
       "192.0.2.1 198.51.100.1 203.0.113.1 2001:db8::1 9.255.255.255 11.0.0.0 172.15.255.255 "
       "172.32.0.0 100.63.255.255 100.128.0.0 ::ffff:192.0.2.1 64:ff9b::192.0.2.1 2002:c000:201::"},
      {kUnspecified, "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0"},
      {kLoopback, "127.0.0.1 127.255.255.255 ::1 ::ffff:7f00:1 64:ff9b::7f00:1 2002:7f00:1::"},
      {kPrivate, "10.0.0.0 172.16.0.0 172.31.255.255 192.168.9.9 fc00:: fdff::1 2002:a00:1::1"},
      {kLinkLocal, "169.254.77.7 fe80::1 febf::1 64:ff9b::169.254.77.7"},
      {kSharedNat, "100.64.0.0 100.127.255.255"},
      {kMulticast, "224.0.0.1 239.255.255.255 ff02::1"},
      {kReserved,
       "255.255.255.255 198.18.0.1 192.0.0.8 ::127.0.0.1 ::ffff:0:127.0.0.1 2001::1 fec0::1 "
       "64:ff9b:1::1"},
  };
  for (const auto& [kind, addresses] : examples) {
    for (const std::string& text : common::split(addresses, ' ')) {
      EXPECT_EQ(classify(Address::parse(text).value()), kind) << text;
    }
  }
}

TEST(AddressRange, HoldsItsOwnFamilyOnly) {
  EXPECT_TRUE(in_range("10.0.0.0/9", "10.127.255.255"));
  EXPECT_FALSE(in_range("10.0.0.0/9", "10.128.0.0"));
  EXPECT_TRUE(in_range("10.0.0.1", "::ffff:10.0.0.1"));
  EXPECT_FALSE(in_range("::/0", "10.0.0.1"));
  EXPECT_FALSE(in_range("0.0.0.0/0", "::1"));
}

TEST(AddressRange, RefusesWhatIsUnclear) {
  for (const char* text : {"", "10.0.0.1/8", "10.0.0.0/33", "10/8", "10.0.0.0/", "fd00::/129"}) {
    EXPECT_FALSE(AddressRange::parse(text)) << text;
  }
}

}  // namespace
}  // namespace egress
