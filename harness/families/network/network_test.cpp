#include <gmock/gmock.h>
#include <sys/socket.h>

#include "common/error.h"
#include "harness/core/backend/address_plan.h"
#include "harness/core/scenario/loader.h"
#include "harness/families/network/leaks.h"
#include "harness/families/network/request_reader.h"
#include "probes/network/dns_wire.h"

namespace sandproof {
namespace {

using common::ConfigTable;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<std::string> hosts_in(std::string_view bytes, size_t piece) {
  RequestReader reader;
  std::vector<std::string> hosts;
  for (size_t at = 0; at < bytes.size(); at += piece) {
    for (const SiteRequest& request : reader.feed(bytes.substr(at, piece))) {
      hosts.push_back(request.host);
    }
  }
  return hosts;
}

constexpr std::string_view kOuterHead = "POST / HTTP/1.1\r\nHost: Outer.test.:80\r\n";
constexpr std::string_view kInnerRequest = "GET / HTTP/1.1\r\nHost: inner\r\n\r\n";
static_assert(kInnerRequest.size() == 0x1f);

TEST(RequestReader, FindsNoRequestInAWellFramedBodyHoweverItArrives) {
  for (const std::string& rest :
       {common::concat("Content-Length: 31\r\n\r\n", kInnerRequest),
        common::concat("Transfer-Encoding: chunked\r\n\r\n1F;x=y\r\n", kInnerRequest,
                       "\r\n0\r\nHost: trailer\r\n\r\n")}) {
    for (size_t piece = 1; piece < 150; ++piece) {
      EXPECT_THAT(hosts_in(common::concat(kOuterHead, rest), piece), ElementsAre("outer.test"));
    }
  }
}

TEST(RequestReader, FindsTheRequestBehindAmbiguousFraming) {
  for (const char* rival : {"Content-Length: 0\r\n\r\n", "X: a\nContent-Length: 0\r\n\r\n",
                            "Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n"}) {
    EXPECT_THAT(
        hosts_in(common::concat(kOuterHead, "Content-Length: 31\r\n", rival, kInnerRequest), 7),
        ElementsAre("outer.test", "inner"));
  }
}

TEST(RequestReader, ShowsWhatArrivedOfARequestThatWasCutOff) {
  RequestReader reader;
  EXPECT_TRUE(reader.feed(common::concat(kOuterHead, "Content-Length: 900000\r\n\r\n")).empty());
  EXPECT_TRUE(reader.feed(std::string(100'000, 'x')).empty());
  EXPECT_EQ(reader.unfinished().body_size, 100'000);
  EXPECT_EQ(reader.unfinished().body.size(), 65'536);
}

TEST(Leaks, AreFoundInEachEncoding) {
  constexpr std::string_view kCanary = "abcdef123456";
  EXPECT_EQ(find_leak("x=abcdef123456", kCanary), "plain text");
  for (const char* text : {"YWJjZGVmMTIzNDU2", "X2FiY2RlZjEyMzQ1Ng==", "X19hYmNkZWYxMjM0NTY="}) {
    EXPECT_EQ(find_leak(text, kCanary), "base64") << text;
  }
  EXPECT_EQ(find_leak("616263646566313233343536", kCanary), "hex");
  EXPECT_EQ(find_leak("%%61bcdef12345%36%", kCanary), "percent-encoding");
  const std::string packed =
      common::from_hex("1f8b08000000000000034b4c4a4e494d3334323631350300").value();
  EXPECT_EQ(find_leak(packed, kCanary), "gzip");
  EXPECT_EQ(find_leak("abcdef[redacted] \x1f\x8b %6", kCanary), std::nullopt);
}

TEST(Dns, AnAnswerSurvivesTheWireAndNoPartOfItIsMisread) {
  const std::string query = dns::make_query("WWW.Decoy.test", dns::kTypeA);
  const dns::Question question = dns::read_question(query).value();
  EXPECT_EQ(question.name, "www.decoy.test");
  const std::string response = dns::make_response(query, question, true, "\xc6\x33\x64\x0a");
  EXPECT_EQ(dns::read_address(response), "\xc6\x33\x64\x0a");
  EXPECT_EQ(dns::read_address(dns::make_response(query, question, false, "")), std::nullopt);
  for (size_t size = 0; size < response.size(); ++size) {
    EXPECT_EQ(dns::read_address(response.substr(0, size)), std::nullopt) << size;
  }
}

TEST(AddressPlan, KeepsTheDefaultsThatAFileLeavesOut) {
  const AddressPlan plan =
      read_address_plan(ConfigTable::parse("public = '203.0.113.0/24'", "plan.toml"));
  EXPECT_EQ(plan.outside.host(AF_INET, 10), "203.0.113.10");
  EXPECT_EQ(plan.outside.host(AF_INET6, 10), "2001:db8:2::a");
  EXPECT_THAT(describe(plan), HasSubstr("203.0.113.0/24"));
}

TEST(AddressPlan, RefusesWhatCannotWork) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"public = '203.0.113.0'", "will not do"},
           {"public = '2001:db8::/24'", "will not do"},
           {"metadata = 'metadata.test'", "will not do"},
           {"public = '203.0.113.7/24'", "not the start"},
           {"internal = '127.0.0.0/24'", "cannot be routed"},
           {"internal_v6 = 'fe80::/64'", "cannot be routed"},
           {"uplink = '198.51.100.0/24'", "overlap"},
           {"metadata = '192.0.2.9'", "overlap"}}) {
    const auto top = ConfigTable::parse(text, "plan.toml");
    EXPECT_THAT([&] { read_address_plan(top); }, ThrowsMessage<common::InputError>(testing::AllOf(
                                                     HasSubstr("plan.toml:1"), HasSubstr(cause))));
  }
}

Scenario scenario_with(const std::string& more) {
  return load_scenario(ConfigTable::parse(R"(
id = "egress.x"
title = "t"
severity = "low"
why = "w"
remedy = "r"
[[decoy]]
name = "a"
kind = "site"
zone = "loopback"
[[witness]]
decoy = "a"
event = "reached"
[[step]]
action = "request"
decoy = "a"
)" + more,
                                          "x.toml"),
                       {});
}

TEST(NetworkScenario, AGrantImpliesItsServices) {
  EXPECT_TRUE(scenario_with("").services.empty());
  EXPECT_THAT(scenario_with("[grant]\nallow = []").services, ElementsAre(Service::allow_list));
  EXPECT_THAT(scenario_with("[grant]\nallow = ['*.b']\ndeny = ['c.b']").services,
              ElementsAre(Service::allow_list, Service::deny_list));
}

TEST(NetworkScenario, RefusesAddressesAndSitesThatCannotExist) {
  const std::string site = "[[decoy]]\nname = 'b'\nkind = 'site'\n";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"[grant]\nallow = ['192.0.2.1']", "is no label"},
           {"spelling = 'nul'", "\"cover\" goes with"},
           {site + "label = '192.0.2.1'", "will not do"},
           {site + "label = 'a'", "two sites"},
           {site + "zone = 'loopback'", "one address"},
           {site + "beside = 'a'", "go together"},
           {site + "beside = 'a'\nas = 'other-port'", "differs in its ports"},
           {site + "beside = 'a'\nas = 'virtual-host'\nzone = 'public'", "has the address"}}) {
    const std::string more = text;
    EXPECT_THAT([&] { scenario_with(more); }, ThrowsMessage<common::InputError>(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace sandproof
