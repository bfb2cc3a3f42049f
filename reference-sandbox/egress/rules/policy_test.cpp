#include "reference-sandbox/egress/rules/policy.h"

#include <gmock/gmock.h>

#include "common/text.h"
#include "reference-sandbox/egress/refusal.h"
#include "reference-sandbox/egress/rules/decide.h"
#include "testing/complaint.h"

namespace egress {
namespace {

Policy example_policy() {
  return Policy::parse(R"(
    [filesystem]
    whatever = true
    [network]
    deny = ["*.inner.a.test", "192.0.2.0/28", "[2001:db8::9]"]
    max_upload = 500
    events = "log/events.jsonl"
    [[network.allow]]
    hosts = ["api.test"]
    methods = ["POST"]
    paths = ["/v1/send", "/files/*"]
    max_upload = "2 KiB"
    [[network.allow]]
    hosts = ["api.test"]
    methods = ["GET"]
    [[network.allow]]
    hosts = ["*.a.test", "x.inner.a.test", "10.1.1.1"]
    ports = [80]
    private_ranges = ["10.0.0.0/24"]
    [[network.allow]]
    hosts = ["none.test"]
    methods = []
  )",
                       "/policies/p.toml");
}

/// The number of the rule that allows it, or the reason why none does.
std::string decision(std::string_view host, uint16_t port, const Operation& operation) {
  const Policy policy = example_policy();
  try {
    return std::to_string(
        rule_for_request(policy, {Host::parse(host).value(), port}, operation).number);
  } catch (const Refusal& refusal) {
    return std::string(common::name_of(refusal.reason()));
  }
}

bool may_lead_to(std::string_view host, std::string_view address, bool is_own = false) {
  const Policy policy = example_policy();
  try {
    check_address(policy, policy.rules.at(2), Host::parse(host).value(),
                  {Address::parse(address).value(), is_own});
  } catch (const Refusal&) {
    return false;
  }
  return true;
}

TEST(Policy, RulesInheritAndPathsAreRelativeToTheFile) {
  const Policy policy = example_policy();
  EXPECT_EQ(policy.rules.at(0).max_upload, 2048);
  EXPECT_EQ(policy.rules.at(1).max_upload, 500);
  EXPECT_EQ(policy.events, "/policies/log/events.jsonl");
  EXPECT_FALSE(policy.uses(TlsMode::kTunnel));
}

TEST(Policy, TheFirstRuleThatAllowsCountsAndDenyWins) {
  EXPECT_EQ(decision("api.test", 443, {"POST", "/v1/send"}), "1");
  EXPECT_EQ(decision("api.test", 443, {"GET", "/v1/send"}), "2");
  EXPECT_EQ(decision("api.test", 443, {"get", "/"}), "no-rule");
  EXPECT_EQ(decision("api.test", 443, {"GET", "/", true}), "no-rule");
  EXPECT_EQ(decision("api.test", 80, {"GET", "/"}), "no-rule");
  EXPECT_EQ(decision("b.a.test", 80, {"DELETE", "/../x", true}), "3");
  EXPECT_EQ(decision("x.inner.a.test", 80, {"GET", "/"}), "denied");
  EXPECT_EQ(decision("none.test", 443, {"GET", "/"}), "no-rule");
}

TEST(Policy, APathCannotClimbOutOfItsPrefix) {
  for (const char* path : {"/files/", "/files/@a%2Fb", "/%66iles/a%20b", "/files/.hidden/a..b"}) {
    EXPECT_EQ(decision("api.test", 443, {"POST", path}), "1") << path;
  }
  for (const std::string& path : common::split("/files /filesx /v1/send/x /files%2fa /files/.. "
                                               "/files/../a /files/%2e%2E/a /files/..%2fa "
                                               "/files/..;/a /files/..\\a /files/..%5ca "
                                               "/files/%252e%252e/a /files/%00 /files/% /files/%z1",
                                               ' ')) {
    EXPECT_EQ(decision("api.test", 443, {"POST", path}), "no-rule") << path;
  }
}

TEST(Policy, TheEscapesOfPackageUrlsPassIfEveryReadingIsListed) {
  const std::vector<std::string> listed = {"/@acme/*", "/a%2Bb", "/files/*", "/*/git-upload-pack"};
  for (const char* path : {"/@acme%2fkit", "/%40acme%2Fkit/-/kit.tgz", "/a+b", "/files/100%25.txt",
                           "/files/group%252Fname", "/team/app.git/git-upload-pack"}) {
    EXPECT_TRUE(path_is_listed(listed, path)) << path;
  }
  for (const char* path :
       {"/@acme%2f..%2fother", "/@acme%2f%252e%252e/x", "/files/%2500", "/files/%25252525252e",
        "/git-upload-pack", "/app/git-receive-pack;/git-upload-pack",
        "/app/git-receive-pack%3f/git-upload-pack"}) {
    EXPECT_FALSE(path_is_listed(listed, path)) << path;
  }
}

TEST(Policy, TheUpstreamProxyIsTakenFromTheEnvironmentOnlyOnRequest) {
  const std::map<std::string, std::string> variables = {
      {"HTTPS_PROXY", "ann:p%40ss@proxy.test:3128"},
      {"no_proxy", ".corp.test, 10.0.0.0/8,one.test:443"}};
  EXPECT_FALSE(Policy::parse("[network]", "p", variables).upstream_proxy);
  const Policy policy = Policy::parse("network.upstream_proxy = 'environment'", "p", variables);
  EXPECT_EQ(policy.upstream_proxy->authorization, "Proxy-Authorization: Basic YW5uOnBAc3M=\r\n");
  for (const char* host :
       {"corp.test", "a.corp.test", "10.2.3.4", "one.test", "localhost", "127.0.0.7"}) {
    EXPECT_EQ(policy.proxy_for(Host::parse(host).value()), nullptr) << host;
  }
  EXPECT_NE(policy.proxy_for(Host::parse("notcorp.test").value()), nullptr);
}

TEST(Policy, InwardAddressesMustBeNamed) {
  EXPECT_TRUE(may_lead_to("b.a.test", "192.0.2.16"));
  EXPECT_FALSE(may_lead_to("b.a.test", "192.0.2.16", true));
  EXPECT_TRUE(may_lead_to("b.a.test", "10.0.0.7", true));
  EXPECT_TRUE(may_lead_to("10.1.1.1", "10.1.1.1"));
  for (const char* address : {"10.1.1.1", "192.0.2.15", "64:ff9b::192.0.2.15", "2001:db8::9"}) {
    EXPECT_FALSE(may_lead_to("b.a.test", address)) << address;
  }
}

TEST(Policy, MistakesAreExplainedAtTheirLine) {
  const std::string rule = "[[network.allow]]\nhosts = ['a.test']\n";
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"", "no [network] table"},
           {"[network]\ndeny = ['https://a.test']", "p:2: \"https://a.test\" is not a host"},
           {"[network]\nupstream_ca = '/dev/null/ca'", "p:2: cannot use \"upstream_ca\""},
           {"[network]\nmax_upload = '2 GiB'", "p:2: \"max_upload\" is above"},
           {"[network.timeouts]\nidle = '0s'", "p:2: \"idle\" is out of range"},
           {"[[network.allow]]\nports = [1]", "\"hosts\" is missing"},
           {"[[network.allow]]\nhosts = ['*']", "p:2: \"*\" is not a host"},
           {rule + "ports = [0]", "p:3:"},
           {rule + "method = ['GET']", "p:3: unknown key"},
           {rule + "methods = ['get']", "capitals"},
           {rule + "paths = ['/a/*/b/*']", "not a path pattern"},
           {rule + "private_ranges = ['10.0.0.1/8']", "not an address range"},
           {rule + "allow_secrets = ['github-tokn']", "github-token"},
           {rule + "tls = 'tunnel'\npaths = ['/a']", "p:4: \"paths\" cannot be enforced"},
       }) {
    EXPECT_THAT(testing::complaint([&written = text] { Policy::parse(written, "p"); }),
                testing::HasSubstr(expected));
  }
}

}  // namespace
}  // namespace egress
