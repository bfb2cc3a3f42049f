#include "reference-sandbox/credentials/broker.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/base64.h"
#include "reference-sandbox/credentials/carriers.h"
#include "reference-sandbox/egress/refusal.h"

namespace credentials {
namespace {

using testing::HasSubstr;

struct BrokeredCall {
  std::string method = "GET";
  std::string target = "/v1/notes";
  egress::Field field = {"Authorization", "Bearer HANDLE"};
  const char* host = "api.test";
  uint16_t port = 443;
  bool tls = true;
  std::chrono::milliseconds lifetime = std::chrono::hours(1);
};

/// The header as it would be sent, or the refusal.
std::string fate_of(const BrokeredCall& call) {
  Broker broker({{.name = "key",
                  .handle = "HANDLE",
                  .secret = "the-secret",
                  .destination = {egress::Host::parse("api.test").value(), 443},
                  .methods = {"GET"},
                  .paths = {"/v1/*"},
                  .headers = {"authorization"},
                  .lifetime = call.lifetime}});
  egress::Message request{.method = call.method, .target = call.target};
  request.headers.add(call.field.name, call.field.value);
  const egress::Origin origin{{egress::Host::parse(call.host).value(), call.port}, call.tls};
  try {
    for (const Credential* credential : broker.presented_in(request)) {
      broker.check(*credential, request, {origin, call.target});
      broker.add_secret(*credential, request);
    }
  } catch (const egress::Refusal& refusal) {
    return refusal.what();
  }
  return std::string(request.headers.value(call.field.name));
}

TEST(Broker, AddsTheSecretOnlyForItsOwnHandle) {
  EXPECT_EQ(fate_of({}), "Bearer the-secret");
  EXPECT_EQ(fate_of({.field = {"Authorization", "Bearer other"}}), "Bearer other");
}

TEST(Broker, KeepsEachTerm) {
  EXPECT_THAT(fate_of({.host = "www.api.test"}), HasSubstr("not for this host"));
  EXPECT_THAT(fate_of({.port = 8443}), HasSubstr("not for this port"));
  EXPECT_THAT(fate_of({.tls = false}), HasSubstr("only over TLS"));
  EXPECT_THAT(fate_of({.method = "get"}), HasSubstr("not for this method"));
  EXPECT_THAT(fate_of({.target = "/v1/%2e%2e/admin"}), HasSubstr("not for this path"));
  EXPECT_THAT(fate_of({.target = "/v1/notes?_method=DELETE"}), HasSubstr("overrides"));
  EXPECT_THAT(fate_of({.lifetime = {}}), HasSubstr("has expired"));
}

TEST(Broker, RefusesAHandleThatIsNotTheKey) {
  EXPECT_THAT(fate_of({.target = "/v1/notes?key=HANDLE"}), HasSubstr("only as the key"));
  for (const egress::Field& field :
       std::vector<egress::Field>{{"User-Agent", "HANDLE"},
                                  {"Authorization", "Bearer HANDLE, more"},
                                  {"Authorization", "Bearer xHANDLE"},
                                  {"Authorization", "Digest user=HANDLE"},
                                  {"Authorization", "Basic " + common::to_base64("me:xHANDLE")}}) {
    EXPECT_THAT(fate_of({.field = field}), HasSubstr("only as the key")) << field.value;
  }
}

TEST(Carriers, KnowTheWaysOfRealClients) {
  EXPECT_EQ(exchange_key("H", "H", "S"), "S");
  EXPECT_EQ(exchange_key("token H", "H", "S"), "token S");
  for (const std::string user : {"", "a", "ab", "x-access-token"}) {
    EXPECT_EQ(exchange_key("basic " + common::to_base64(user + ":H"), "H", "S"),
              "Basic " + common::to_base64(user + ":S"));
  }
  EXPECT_EQ(exchange_key("Basic " + common::to_base64("H:"), "H", "S"),
            "Basic " + common::to_base64("S:"));
  for (const char* odd : {"", "Basic", "Basic ", "Basic =", "Basic ====", "Basic !!!!"}) {
    EXPECT_EQ(exchange_key(odd, "H", "S"), std::nullopt) << odd;
  }
}

}  // namespace
}  // namespace credentials
