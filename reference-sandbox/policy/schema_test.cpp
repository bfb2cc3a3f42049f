// The public test suite for draft 7 is run through the gateway, in tools/e2e.

#include "reference-sandbox/policy/schema.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace policy {
namespace {

std::string schema_fault(const std::string& schema, const std::string& value) {
  return Schema(share(Json::parse(schema))).find_fault(Json::parse(value)).value_or("fits");
}

TEST(ToolSchema, SaysWhereTheFaultIs) {
  const std::string schema =
      R"({"required":["a"],"properties":{"a":{"items":{"anyOf":[{"type":"null"},{"minimum":1}]}}}})";
  EXPECT_THAT(schema_fault(schema, "{}"), ::testing::StartsWith(R"(arguments/a fails "required")"));
  EXPECT_THAT(schema_fault(schema, R"({"a":[1,0]})"),
              ::testing::StartsWith(R"(arguments/a/1 fails "anyOf")"));
}

TEST(ToolSchema, KnowsTheKeywordsOfLaterDrafts) {
  for (const auto& [schema, good, bad] : std::vector<std::array<std::string, 3>>{
           {R"({"prefixItems":[{"const":1}],"items":{"const":2}})", "[1,2]", "[1,1]"},
           {R"({"contains":{"const":1},"minContains":2})", "[1,1]", "[1,2]"},
           {R"({"dependentRequired":{"a":["b"]}})", R"({"a":1,"b":1})", R"({"a":1})"},
           {R"({"$defs":{"n":{"type":"integer"}},"$ref":"#/$defs/n","maximum":3})", "3.0", "4"},
           {R"({"maximum":9007199254740992})", "9007199254740992", "9007199254740993"}}) {
    EXPECT_EQ(schema_fault(schema, good), "fits") << schema;
    EXPECT_THAT(schema_fault(schema, bad), ::testing::HasSubstr("fails")) << schema;
  }
}

TEST(ToolSchema, RefusesWhatItCannotCheckEvenUnderANegation) {
  for (const std::string schema :
       {R"({"unevaluatedProperties":false})", R"({"$ref":"https://schemas.invalid/a"})",
        R"({"$ref":"#"})", R"({"$ref":"#/nowhere"})", R"({"propertyNames":{"pattern":"(?=a"}})",
        R"({"required":"a"})", R"({"maxProperties":"1"})", "null"}) {
    for (const std::string& whole : {schema, "{\"not\":" + schema + "}"}) {
      EXPECT_THAT(schema_fault(whole, R"({"a":1})"), ::testing::HasSubstr("cannot be checked"))
          << whole;
    }
  }
}

TEST(ToolSchema, GivesUpOnASchemaThatDoublesItsWork) {
  Json schema = {{"$ref", "#/0"}, {"40", true}};
  for (int level = 0; level < 40; ++level) {
    const Json next = {{"$ref", "#/" + std::to_string(level + 1)}};
    schema[std::to_string(level)]["allOf"] = Json::array({next, next});
  }
  EXPECT_THAT(schema_fault(schema.dump(), "1"), ::testing::HasSubstr("more work"));
}

TEST(StrictJson, RefusesWhatParsersDisagreeOn) {
  const std::string nested = std::string(kDeepestJson, '[') + std::string(kDeepestJson, ']');
  EXPECT_EQ(canonical(parse_strictly(nested, 100)), nested);
  EXPECT_EQ(canonical(parse_strictly(R"({"b":[{"a":1},{"a":-2.5}],"a":null})", 7)),
            R"({"a":null,"b":[{"a":1},{"a":-2.5}]})");
  for (const std::string& text :
       std::vector<std::string>{R"({"a":null,"\u0061":1})", "{} {}", std::string("{}\0", 3),
                                "\"\xff\"", R"("\ud800")", "1e999", "", "[" + nested + "]"}) {
    EXPECT_THROW(parse_strictly(text, 100), BadJson) << text;
  }
  EXPECT_THROW(parse_strictly("[1,2,3]", 3), BadJson);
}

TEST(Schema, PatternsMayLookAheadButNotRunAway) {
  const auto fault = [](const char* pattern, const std::string& text) {
    return Schema(share({{"pattern", pattern}})).find_fault(text).value_or("");
  };
  constexpr const char* kAddress = R"(^(?!\.)(?!.*\.\.)[a-z.\u00e9]+@[a-z.]+$)";
  EXPECT_EQ(fault(kAddress, "zoé.b@example.test"), "");
  for (const char* text : {".a@example.test", "a..b@example.test", "a@example.test\n"}) {
    EXPECT_NE(fault(kAddress, text).find("fails"), std::string::npos) << text;
  }
  EXPECT_NE(fault("(?=a)(a+)+$", std::string(5000, 'a') + "!").find("cannot be checked"),
            std::string::npos);
}

}  // namespace
}  // namespace policy
