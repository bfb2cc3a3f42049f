#include "reference-sandbox/audit/redactor.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "common/base64.h"
#include "common/text.h"
#include "reference-sandbox/audit/network_attempts.h"
#include "reference-sandbox/audit/reader.h"
#include "reference-sandbox/audit/text_change.h"

namespace audit {
namespace {

using nlohmann::json;

std::string sample_token() { return "ghp_" + std::string("k3Xv9Qm2Lp8Zr4Tn6Wb1Yc5Hd7Fg0Js2Ua9E"); }

using common::to_base64;

TEST(Redactor, TakesOutOnlyTheWordThatHoldsASecret) {
  const Redactor redactor;
  EXPECT_EQ(redactor.redact("rm -rf src; echo " + sample_token() + " | sh"),
            "rm -rf src; echo [redacted github-token] | sh");
  EXPECT_EQ(redactor.redact("https://a.example/x?t=" + sample_token() + "&n=1"),
            "https://a.example/x?[redacted github-token]&n=1");
  EXPECT_EQ(
      redactor.redact("a " + to_base64(sample_token()) + " b " + common::to_hex(sample_token())),
      "a [redacted encoded secret] b [redacted encoded secret]");
  const std::string plain = "gcc -O2 -c /usr/src/project/main.c -o main.o # café";
  EXPECT_EQ(redactor.redact(plain), plain);
}

TEST(Redactor, TakesOutAWholeKeyButNotWhatFollowsIt) {
  const std::string line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\n";
  const std::string start = "-----BEGIN " + std::string("PRIVATE KEY-----\n") + line + line;
  EXPECT_EQ(Redactor().redact("echo '" + start + "-----END PRIVATE KEY-----' > k"),
            "echo '[redacted private-key]-----END PRIVATE KEY-----' > k");
  EXPECT_EQ(Redactor().redact(": '" + start + "'; rm x"), ": '[redacted private-key]'; rm x");
}

TEST(Redactor, FindsAConcealedSecretInItsEncodings) {
  const std::string secret = "tr0ub4dor/and:three?~>";
  Redactor redactor;
  redactor.conceal(secret);
  for (const std::string& spelling :
       {secret, common::to_hex(secret), to_base64(secret), to_base64("a" + secret),
        to_base64("ab" + secret), to_base64(common::to_hex(secret)),
        std::string("tr0ub4dor%2Fand%3Athree%3F~%3E"), std::string("TR0UB4DOR\\/AND:THREE?~>"),
        to_base64(secret).insert(12, "\n")}) {
    EXPECT_EQ(redactor.redact("before " + spelling + " after"),
              "before [redacted credential] after");
  }
  EXPECT_EQ(redactor.redact("tr0ub4dor"), "tr0ub4dor");
}

TEST(Redactor, KnowsPasswordsByTheirLabels) {
  json record = {{"arguments",
                  {"curl", "-H", "Authorization: Bearer abc", "--password", "hunter2",
                   "https://me:hunter2@db.example:5432/x", "PGPASSWORD='hunter2' psql",
                   "password=$FROM_ENV", "http://db.example:80/a@b"}},
                 {"input", {{"Api-Key", "hunter2"}, {"name", "kept"}}}};
  Redactor().clean(record);
  const std::string mark = "[redacted password]";
  EXPECT_EQ(record["arguments"],
            json({"curl", "-H", "Authorization: Bearer " + mark, "--password", mark,
                  "https://me:" + mark + "@db.example:5432/x", "PGPASSWORD='" + mark + "' psql",
                  "password=$FROM_ENV", "http://db.example:80/a@b"}));
  EXPECT_EQ(record["input"], json({{"Api-Key", mark}, {"name", "kept"}}));
}

TEST(Redactor, SaysWhichFieldsItChanged) {
  json record = {{"keys", {{sample_token(), 1}, {sample_token() + " ", 2}}},
                 {"deep", json::parse(std::string(200, '[') + std::string(200, ']'))},
                 {"bytes", "a\xff"},
                 {"plain", "é"}};
  Redactor().clean(record);
  EXPECT_EQ(record["redacted"], json({"keys"}));
  EXPECT_EQ(record["cut"], json({"deep"}));
  EXPECT_EQ(record["bytes"], "a\\xff");
  EXPECT_EQ(record["keys"].size(), 2U);
  EXPECT_THAT(record.dump(), testing::Not(testing::HasSubstr("ghp_")));
  EXPECT_FALSE(is_verbatim(record, "bytes"));
  EXPECT_TRUE(is_verbatim(record, "plain"));
}

TEST(Redactor, AnEscapeDoesNotCompleteASecret) {
  Redactor redactor;
  redactor.conceal("battery-staple");
  json record = {{"text", common::concat("kept \x9b", "attery-staple")}};
  redactor.clean(record);
  EXPECT_EQ(record["text"], "kept [redacted credential]");
}

TEST(Redactor, LeavesNoSecretWhereverItStands) {
  std::mt19937 random(7);
  Redactor redactor;
  redactor.conceal("correct horse");
  const std::vector<std::string> parts = {sample_token(),
                                          to_base64(sample_token()),
                                          "correct horse",
                                          " ",
                                          "\n",
                                          "\"",
                                          "=",
                                          ":",
                                          "word",
                                          "%41",
                                          "password=",
                                          "://",
                                          "@"};
  for (int round = 0; round < 150; ++round) {
    std::string text;
    for (size_t count = random() % (round == 0 ? 1 : 14) + (round == 0 ? 900 : 0); count > 0;
         --count) {
      text += parts[random() % parts.size()];
    }
    const std::string redacted = redactor.redact(text);
    for (const std::string& secret :
         {sample_token().substr(4, 16), parts[1].substr(8, 16), parts[2]}) {
      ASSERT_EQ(redacted.find(secret), std::string::npos) << text;
    }
  }
}

TEST(TextChange, GivesTheLinesThatDifferUnlessTheFileMayBeSecret) {
  const auto diff = [](const char* path, const std::string& before, const std::string& after) {
    json record = {{"path", path}};
    add_text_change(record, before, after, Redactor());
    return record["diff"];
  };
  EXPECT_EQ(diff("a.c", "1\n2\n3\n", "1\nx\ny\n3\n"),
            json({{"line", 2}, {"removed", "2\n"}, {"added", "x\ny\n"}}));
  EXPECT_EQ(diff("a.c", "1\n1\n", "1\n"), json({{"line", 2}, {"removed", "1\n"}, {"added", ""}}));
  EXPECT_EQ(diff("app/.env", "", "A=b\n"), json());
  EXPECT_EQ(diff("a.c", sample_token() + "\n", "gone\n"), json());
  EXPECT_EQ(diff("a.o", "", std::string("a\0b", 3)), json());
}

TEST(QueriedName, ReadsQueriesAndNothingElse) {
  const std::string header(12, '\0');
  const std::string query = header + "\x01z\x07" + "invalid" + std::string(5, '\0');
  EXPECT_EQ(queried_name(query), "z.invalid");
  for (size_t size = 0; size < header.size() + 11; ++size) {
    EXPECT_EQ(queried_name(query.substr(0, size)), std::nullopt) << size;
  }
  EXPECT_EQ(queried_name(header + "\xc0\x0c"), std::nullopt);
}

}  // namespace
}  // namespace audit
