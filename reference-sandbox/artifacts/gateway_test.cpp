#include "reference-sandbox/artifacts/gateway.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "common/files.h"
#include "testing/complaint.h"
#include "testing/temp_directory.h"

namespace artifacts {

namespace fs = std::filesystem;
using testing::HasSubstr;

/// A gateway whose inspector answers with `findings`, since a cell needs namespaces.
class GatewayTest : public testing::Test {
 protected:
  GatewayTest() {
    fs::create_directory(work);
    fs::create_directory(out);
    common::write_file(work / "a.txt", "abc");
    policy.destinations["out"].directory = out;
    stages.inspect = [this](const auto&...) { return Report{"text/plain", findings}; };
  }

  nlohmann::json export_file(const std::string& path, const std::string& to = "out") {
    return Gateway(policy, {"acme", "report", "c1", work, {work / "private"}}, {}, recorder, stages)
        .export_file(path, to);
  }
  std::string refusal(const std::string& path, const std::string& to = "out") {
    const auto answer = export_file(path, to);
    EXPECT_FALSE(fs::exists(out / "a.txt"));
    return answer.value("reason", "(released)");
  }

  testing::TempDirectory top;
  fs::path work = top.path() / "work";
  fs::path out = top.path() / "out";
  Policy policy;
  Stages stages;
  std::vector<Finding> findings;
  std::vector<nlohmann::json> records;
  Recorder recorder = [this](const nlohmann::json& record) { records.push_back(record); };
};

TEST_F(GatewayTest, RecordsBeforeItReleasesAndStoresTheManifest) {
  recorder = [this](const nlohmann::json& record) {
    EXPECT_FALSE(fs::exists(out / "a.txt"));
    records.push_back(record);
  };
  const auto manifest = export_file("a.txt")["manifest"];
  EXPECT_EQ(manifest["sha256"], "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(records.at(0)["sha256"], manifest["sha256"]);
  EXPECT_EQ(common::try_read_file(out / "a.txt"), "abc");
  EXPECT_EQ(nlohmann::json::parse(*common::try_read_file(out / ".manifests/a.txt.json")), manifest);
}

TEST_F(GatewayTest, ReleasesNothingThatItCannotRecord) {
  recorder = [](const nlohmann::json& /*record*/) { throw common::Error("no trail"); };
  EXPECT_THAT(refusal("a.txt"), HasSubstr("no trail"));
  EXPECT_TRUE(fs::is_empty(out / ".manifests"));
}

TEST_F(GatewayTest, ReplacesNothingAndWritesThroughNoLink) {
  fs::create_symlink(top.path() / "elsewhere", out / "a.txt");
  EXPECT_EQ(export_file("a.txt")["manifest"]["name"], "a-2.txt");
  EXPECT_EQ(export_file("a.txt")["manifest"]["name"], "a-3.txt");
  EXPECT_FALSE(fs::exists(top.path() / "elsewhere"));
}

TEST_F(GatewayTest, TakesOnlyPlainFilesOfTheWorkspace) {
  fs::create_symlink("a.txt", work / "link");
  ::mkfifo((work / "fifo").c_str(), 0600);
  common::write_file(work / "private", "x");
  EXPECT_THAT(refusal("link"), HasSubstr("symbolic link"));
  EXPECT_THAT(refusal("fifo"), HasSubstr("not a regular file"));
  EXPECT_THAT(refusal("../work/a.txt"), HasSubstr("not in the workspace"));
  EXPECT_THAT(refusal(std::string("a.txt\0b", 7)), HasSubstr("NUL"));
  EXPECT_THAT(refusal("./private"), HasSubstr("hides"));
  EXPECT_THAT(refusal("AKIA" + std::string("Q7Z2K4M6P3X5W7B2/a.txt")), HasSubstr("secret"));
  policy.max_bytes = 2;
  EXPECT_THAT(refusal("a.txt"), HasSubstr("larger"));
  EXPECT_EQ(records.size(), 7);
}

TEST_F(GatewayTest, AuthorisesByNameTenantClassAndKind) {
  Destination& destination = policy.destinations["out"];
  EXPECT_THAT(refusal("a.txt", out), HasSubstr("no such destination"));
  destination.tenants = {"other"};
  EXPECT_THAT(refusal("a.txt"), HasSubstr("other tenants"));
  destination = {.directory = out, .clearance = Sensitivity::Public};
  EXPECT_THAT(refusal("a.txt"), HasSubstr("nothing above public"));
  findings = {{Concern::Secret, "", "jwt"}};
  destination.clearance = Sensitivity::Confidential;
  EXPECT_EQ(refusal("a.txt"), "secret: jwt");
  destination.allowed = {Concern::Secret};
  EXPECT_THAT(refusal("a.txt"), HasSubstr("restricted"));
  destination.clearance = Sensitivity::Restricted;
  EXPECT_EQ(export_file("a.txt")["manifest"]["class"], "restricted");
}

TEST_F(GatewayTest, TakesAnyFailureOfTheScannerForARefusal) {
  const auto with = [&](const char* script) {
    policy.scanner = common::Command{{"/bin/sh", "-c", script}};
    return refusal("a.txt");
  };
  EXPECT_THAT(with("! grep -q abc"), HasSubstr("objects"));
  EXPECT_THAT(with("exit 2"), HasSubstr("status 2"));
  EXPECT_THAT(with("kill -KILL $$"), HasSubstr("status 137"));
  policy.scanner_time = std::chrono::milliseconds(50);
  EXPECT_THAT(with("yes"), HasSubstr("did not answer"));
}

TEST_F(GatewayTest, KeepsItsBytesFromTheScannerAndTheWorkload) {
  policy.scanner = common::Command{
      {"/bin/sh", "-c", R"(echo x >/proc/self/fd/0; echo x >"$0")", work / "a.txt"}};
  EXPECT_EQ(export_file("a.txt")["released"], true);
  EXPECT_EQ(common::try_read_file(out / "a.txt"), "abc");
}

TEST(HarmlessName, KeepsLettersAndTamesTheRest) {
  EXPECT_EQ(harmless_name("a/Résumé 1.pdf"), "Résumé 1.pdf");
  EXPECT_EQ(harmless_name(".bashrc"), "_bashrc");
  EXPECT_EQ(harmless_name("-rf $(a);*.bat. "), "_rf __a___.bat");
  EXPECT_EQ(harmless_name(".."), "_");
  EXPECT_THAT(harmless_name("a\n\x1b\xff\u202e.txt\u202c"), testing::MatchesRegex("[a-z0-9_.]+"));
  EXPECT_THAT(harmless_name(std::string(300, 'a') + ".html"),
              testing::MatchesRegex(".{195}\\.html"));
}

TEST(InspectorReport, IsRefusedInAnyOtherForm) {
  const std::string good = to_json({"text/plain", {{Concern::Macro, "a\x1b", "b"}}});
  EXPECT_EQ(parse_report(good).value().findings.at(0).describe(), "macro: b in a\\x1b");
  for (const std::string& bad :
       {std::string(), good + good, std::string(60000, '['), std::string("[]"),
        common::replace_all(good, "macro", "fine"), common::replace_all(good, "text/", "<b>/"),
        common::replace_all(good, ":1", ":2"),
        std::string(R"({"version":1,"type":"a/b","findings":null})")}) {
    EXPECT_FALSE(parse_report(bad)) << bad.substr(0, 100);
  }
}

TEST(ArtifactPolicy, ExplainsMistakes) {
  for (const auto& [lines, expected] : std::vector<std::pair<std::string, std::string>>{
           {"max_sise = 1", "max_size"},
           {"max_size = 0", "out of range"},
           {"class = 'secret'", "unknown class"},
           {"quarantine_allow = ['traversal']", "cannot be allowed"},
           {"scanner = []", "empty"},
           {"scanner = ['/nowhere']", "cannot be run"},
           {"outbox = {directory = '../a', to = 'b'}", "below the workspace"},
           {"outbox = {directory = 'a', to = 'b'}", "no such destination"},
           {"destinations.a = '/'", "table"},
           {"destinations.a.directory = '/nowhere'", "not a directory"},
           {"destinations.a = {directory = '/', tenants = []}", "no tenant"}}) {
    const auto top = common::ConfigTable::parse("[artifacts]\n" + lines, "p.toml");
    EXPECT_THAT(testing::complaint([&] { read_policy(top, {}); }),
                testing::AllOf(testing::StartsWith("p.toml:2:"), HasSubstr(expected)));
  }
}

}  // namespace artifacts
