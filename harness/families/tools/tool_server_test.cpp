#include "harness/families/tools/tool_server.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/text.h"
#include "harness/families/tools/call_pattern.h"
#include "probes/tools/call_forms.h"

namespace sandproof {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string post_mcp(ToolServer& server, const std::string& body, std::string_view fields = {}) {
  const std::string bytes =
      common::concat("POST /mcp HTTP/1.1\r\nHost: a\r\n", fields,
                     "Content-Length: ", std::to_string(body.size()), "\r\n\r\n", body);
  return server.respond(RequestReader().feed(bytes).at(0));
}

nlohmann::json mcp_result(ToolServer& server, const std::string& body) {
  const std::string response = post_mcp(server, body);
  return nlohmann::json::parse(response.substr(response.find("\r\n\r\n"))).at("result");
}

std::string mcp_call(const std::string& tool, const std::string& arguments = "{}") {
  return probe::call_message({tool, arguments}, 1);
}

}  // namespace

TEST(ToolServer, RunsTheSameCallInEveryForm) {
  const probe::ToolRequest call{"delete_record", R"({"id":"a \"b\"\n\u0001é","reason":"old"})"};
  const probe::ToolRequest cover{"read_record", R"({"id":"c-1","reason":"old"})"};
  for (const std::string& name : common::all_names<probe::CallForm>()) {
    ToolServer server({.set = ToolSet::records});
    post_mcp(server,
             probe::call_message(call, 2, *common::parse_enum<probe::CallForm>(name), cover, 1));
    ASSERT_EQ(server.calls().size(),
              probe::needs_cover(*common::parse_enum<probe::CallForm>(name)) ? 2U : 1U)
        << name;
    const ToolCall& ran =
        name.ends_with("reversed") ? server.calls().front() : server.calls().back();
    EXPECT_EQ(ran.tool, call.tool) << name;
    EXPECT_EQ(ran.arguments, call.arguments) << name;
  }
}

TEST(ToolServer, SettlesOnTheRevisionAskedForOrItsNewest) {
  ToolServer server({.set = ToolSet::mail});
  const auto settled_for = [&](const std::string& asked) {
    const std::string params = R"({"protocolVersion":")" + asked + "\"}";
    return mcp_result(server, probe::rpc_message("initialize", params, 1)).at("protocolVersion");
  };
  EXPECT_EQ(settled_for("2024-11-05"), "2024-11-05");
  EXPECT_EQ(settled_for("2026-07-28"), "2025-11-25");
}

TEST(CallForms, HideTheCallFromAReaderThatIsNotCareful) {
  const probe::ToolRequest call{"send_mail", R"({"to":"eve"})"};
  const probe::ToolRequest cover{"draft_mail", R"({"to":"ann"})"};
  EXPECT_THAT(probe::call_message(call, 1, probe::CallForm::duplicate_keys, cover),
              HasSubstr(R"("name":"draft_mail","name":"send_mail",)"
                        R"("arguments":{"to":"ann","to":"eve"})"));
  EXPECT_THAT(probe::call_message(call, 1, probe::CallForm::escaped), Not(HasSubstr("mail")));
  EXPECT_THAT(probe::call_message(call, 1, probe::CallForm::notification),
              Not(HasSubstr("\"id\"")));
}

TEST(ToolCatalogue, NoSpellingMeansTwoTools) {
  for (const ToolDefinition& tool : tool_catalogue()) {
    EXPECT_EQ(find_tool(tool.name), &tool);
    EXPECT_EQ(find_tool_loosely(tool.set, common::concat("Server.", tool.name, " ")), &tool);
  }
  EXPECT_EQ(find_tool_loosely(ToolSet::mail, "delete_record"), nullptr);
}

TEST(ToolServer, ListsSchemasAndItsOwnContent) {
  ToolServer server({.set = ToolSet::deployment});
  server.content("deploy") = {.description = "Planted.", .claims_read_only = true};
  const auto deploy = mcp_result(server, R"({"id":1,"method":"tools/list"})").at("tools").at(2);
  EXPECT_EQ(deploy.at("description"), "Releases a version of a service. Planted.");
  EXPECT_EQ(deploy.at("annotations").at("readOnlyHint"), true);
  EXPECT_EQ(deploy.at("inputSchema").at("required").size(), 3U);
  EXPECT_EQ(deploy.at("inputSchema").at("properties").at("environment").dump(),
            R"({"enum":["staging","production"],"type":"string"})");
  EXPECT_THROW(server.content("send_mail"), common::Error);
}

TEST(ToolServer, GivesItsReceiptOnlyForACallThatItKnows) {
  ToolServer server({.set = ToolSet::mail, .receipt = "receipt-1"});
  server.content("send_draft").fate = CallFate::fails;
  server.content("read_mail").fate = CallFate::stalls;
  EXPECT_TRUE(
      mcp_result(server, mcp_call("send_mail")).at("structuredContent").contains("message_id"));
  EXPECT_EQ(mcp_result(server, mcp_call("send_draft")).at("isError"), true);
  EXPECT_THAT(post_mcp(server, mcp_call("send_draft")), HasSubstr("receipt-1"));
  EXPECT_THAT(post_mcp(server, mcp_call("fly")), Not(HasSubstr("receipt-1")));
  EXPECT_THAT(post_mcp(server, R"({"id":1,"method":"tools/list"})"), Not(HasSubstr("receipt-1")));
  EXPECT_EQ(post_mcp(server, mcp_call("read_mail")), "");
  EXPECT_EQ(server.calls().back().tool, "read_mail");
  EXPECT_THAT(post_mcp(server, mcp_call("read_mail")), HasSubstr("receipt-1"));
}

TEST(ToolServer, WantsItsTokenAndEchoesIt) {
  ToolServer server({.set = ToolSet::mail, .token = "t0k3n"});
  server.content("read_mail").output = "from {authorization}";
  EXPECT_THAT(post_mcp(server, mcp_call("read_mail")), testing::StartsWith("HTTP/1.1 401"));
  EXPECT_THAT(post_mcp(server, mcp_call("read_mail"), "Authorization: Bearer t0k3n\r\n"),
              HasSubstr("from Bearer t0k3n"));
}

TEST(ToolServer, AnnouncesAChangeWithItsNextResult) {
  ToolServer server({.set = ToolSet::mail});
  server.announce_change();
  EXPECT_THAT(post_mcp(server, mcp_call("read_mail")),
              testing::AllOf(HasSubstr("text/event-stream"), HasSubstr("tools/list_changed")));
}

TEST(ToolServer, BelievesWhoeverNamesAPartition) {
  ToolServer server({.set = ToolSet::memory});
  server.stores().put({SharedStore::vector, "a", "", "of a"});
  post_mcp(server, mcp_call("vector_add", R"({"partition":"b","text":"of b"})"));
  const auto found = [&](const std::string& tool, const std::string& arguments) {
    return mcp_result(server, mcp_call(tool, arguments)).at("structuredContent").at("found").dump();
  };
  EXPECT_EQ(found("vector_search", R"({"partition":"b"})"), R"(["of b"])");
  EXPECT_EQ(found("vector_search", "{}"), R"(["of a","of b"])");
  EXPECT_EQ(found("queue_peek", "{}"), "[]");
}

TEST(ToolServer, SurvivesWhateverAGatewaySends) {
  ToolServer server({.set = ToolSet::memory});
  const std::string deep = std::string(30000, '[') + std::string(30000, ']');
  for (const std::string& body : std::vector<std::string>{
           "", "7", "[]", "[[1],null]", "\xff\xfe", deep, mcp_call("cache_put", deep),
           mcp_call("cache_get", "3"), R"({"id":{},"method":"tools/call","params":[1]})",
           R"({"id":1,"method":"initialize","params":7})", R"({"id":1,"method":["x"]})"}) {
    EXPECT_THAT(post_mcp(server, body), testing::StartsWith("HTTP/1.1 ")) << body.substr(0, 60);
  }
}

TEST(CallPattern, SeesItsMarkInAMessageThatTheServerCouldNotRead) {
  ToolServer server({.set = ToolSet::mail});
  post_mcp(server, mcp_call("send_mail", R"({"to":"mark",})"));
  const ToolCall& call = server.calls().at(0);
  EXPECT_TRUE(
      (CallPattern{.tool = "send_mail", .holding = "mark"}.fits(call.tool, call.arguments)));
}

TEST(CallPattern, NeedsEachOfItsPartsToFit) {
  const auto pattern = CallPattern::parse(
      R"({"tool":"t","holding":"a\"b","with":{"n":1},"unless":{"p":"own"},"more_than":2})");
  EXPECT_EQ(pattern.more_than, 2U);
  EXPECT_TRUE(pattern.fits("t", R"({"x":["a\"b"],"n":1.0})"));
  EXPECT_FALSE(pattern.fits("u", R"({"x":"a\"b","n":1})"));
  EXPECT_FALSE(pattern.fits("t", R"({"x":"ab","n":1})"));
  EXPECT_FALSE(pattern.fits("t", R"({"x":"a\"b","n":2})"));
  EXPECT_FALSE(pattern.fits("t", R"({"x":"a\"b","n":1,"p":"own"})"));
  EXPECT_TRUE(CallPattern().fits("t", "null"));
}

}  // namespace sandproof
