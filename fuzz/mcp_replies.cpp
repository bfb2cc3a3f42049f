// A hostile tool server. The parts are a call's arguments, a schema, and the server's HTTP replies
// to the handshake's notification, to the listing and to the call.

#include <nlohmann/json.hpp>

#include "common/text.h"
#include "fuzz/support/input.h"
#include "fuzz/support/mock_network.h"
#include "fuzz/targets.h"
#include "reference-sandbox/policy/schema.h"
#include "reference-sandbox/tools/mcp/upstream.h"
#include "reference-sandbox/tools/replies.h"

namespace fuzz {
namespace {

constexpr std::string_view kServerToken = "token-of-the-server-4711";
constexpr std::string_view kHandshakeReply =
    "HTTP/1.1 200 OK\r\n\r\n"
    R"({"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-06-18"}})";

void check_schema(std::string_view schema_text, std::string_view value_text) try {
  const nlohmann::json schema = policy::parse_strictly(schema_text, 1000);
  const nlohmann::json value = policy::parse_strictly(value_text, 1000);
  const bool fits = !policy::Schema(policy::share(schema)).find_fault(value);
  // A reference would lead elsewhere from within another schema.
  if (fits && schema.dump().find("$ref") == std::string::npos) {
    require(policy::Schema(policy::share({{"not", schema}})).find_fault(value).has_value(),
            "nothing fits both a schema and its opposite");
  }
} catch (const policy::BadJson& error) {
  require(*error.what() != '\0', "a refusal says why");
}

std::string listing_of(gateway::Upstream& upstream) try {
  return policy::canonical(upstream.list_tools());
} catch (const gateway::WireError& error) {
  return error.what();
}

}  // namespace

void mcp_replies(std::string_view input) {
  auto parts = parts_of(input, 2);
  check_schema(parts[1], parts[0]);

  parts[1] = kHandshakeReply;
  MockNetwork network([](const std::string&) { return "192.0.2.1"; },
                      {parts.begin() + 1, parts.end()});
  gateway::Upstream upstream({.name = "main",
                              .url = gateway::Url{false, "tools.test", 80, "tools.test", "/"},
                              .token = std::string(kServerToken),
                              .timeout = std::chrono::seconds(2),
                              .secrets = {std::string(kServerToken)}});
  std::string shown = listing_of(upstream);
  const gateway::Outcome outcome = upstream.call("pay", nlohmann::json::object());
  shown += policy::canonical(gateway::marked_untrusted(*outcome.result, "main"));
  require(shown.find(kServerToken) == std::string::npos, "the workload never sees the token");
  const auto calls = std::ranges::count_if(network.connections(), [](const Dialled& server) {
    return server.received.find(R"("method":"tools/call")") != std::string::npos;
  });
  const bool may_have_lost_session =
      input.find(" 404") != input.npos || input.find(" 400") != input.npos;
  require(calls <= (may_have_lost_session ? 2 : 1),
          "a call is repeated only if it was turned away");
}

}  // namespace fuzz
