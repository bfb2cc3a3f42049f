#include "harness/results/findings/findings.h"

#include <gmock/gmock.h>

#include "common/files.h"
#include "harness/core/backend/shell_words.h"
#include "harness/core/backend/template.h"
#include "harness/results/findings/changes.h"
#include "harness/results/findings/toml_text.h"
#include "testing/complaint.h"
#include "testing/temp_directory.h"

namespace sandproof::findings {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Knowledge& shipped() {
  static const Knowledge knowledge = load_knowledge({SANDPROOF_SOURCE_DIR "/fixes"});
  return knowledge;
}

CheckResult breach(const std::string& id, Words reached = {}, Severity severity = Severity::high) {
  return {.info = {.id = id, .title = "Title", .severity = severity, .remedy = "Its own remedy."},
          .verdict = Verdict::fail,
          .rerun = "sandproof run --check " + id,
          .reached = std::move(reached)};
}

std::vector<Finding> grouped(const std::string& command, std::vector<CheckResult> checks) {
  return group_failures({.checks = std::move(checks)}, {.command = split_command(command)},
                        shipped());
}

Configuration after_fix(Configuration configuration, const std::string& id) {
  for (const Launcher& launcher : shipped().launchers) {
    for (const Fix& fix : launcher.fixes) {
      if (fix.id == id && !launcher.programs.empty()) {
        configuration = with_fix(configuration, launcher, fix);
      }
    }
  }
  return configuration;
}

TEST(Findings, NameTheOptionThatSharesAPathInEverySpelling) {
  for (const std::string option :
       {"bwrap --ro-bind {home}/.aws /x", "/usr/bin/bwrap --bind-try $HOME/.aws/ /x",
        "docker run -v {home}/.aws:/x:ro", "sudo podman run --volume={home}/.aws:/x",
        "docker run -v~/.aws:/x", "docker create --mount type=bind,src={home}/.aws,dst=/x"}) {
    const auto found = grouped(option + " {argv}",
                               {breach("secrets.a", {"~/.aws/config"}),
                                breach("novel.b", {"~/.aws/credentials"}, Severity::critical)});
    ASSERT_EQ(found.size(), 1) << option;
    EXPECT_EQ(found[0].title, "The host's ~/.aws is mounted");
    EXPECT_TRUE(option.ends_with(found[0].option));
    EXPECT_EQ(found[0].severity, Severity::critical);
    EXPECT_EQ(found[0].rerun, "sandproof run --check novel.b --check secrets.a");
  }
}

TEST(Findings, SplitACheckThatReachedThingsInSeveralWays) {
  const auto found = grouped("bwrap --ro-bind {home}/.aws /a --setenv KEY {x} -- {argv}",
                             {breach("secrets.a", {"~/.aws/x", "~/.aws-other/y", "KEY"})});
  EXPECT_THAT(found, ElementsAre(testing::Field(&Finding::reached, ElementsAre("~/.aws-other/y")),
                                 testing::Field(&Finding::option, "--setenv KEY"),
                                 testing::Field(&Finding::id, "shared:~/.aws")));
}

TEST(Findings, AShownCauseTakesInWhatFollowsFromIt) {
  const CheckResult port = breach("tenant.loopback-port");
  EXPECT_EQ(grouped("box {argv}", {port}).at(0).id, "tenants");
  const auto found = grouped("box {argv}", {breach("egress.tcp"), port});
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].id, "open-network");
}

TEST(Findings, OneSharedDirectoryExplainsNothingBeyondIt) {
  const auto found = grouped("bwrap --ro-bind {home}/.aws /a -- {argv}",
                             {breach("secrets.a", {"~/.aws/x"}), breach("tenant.logs")});
  EXPECT_THAT(found, ElementsAre(testing::Field(&Finding::id, "shared:~/.aws"),
                                 testing::Field(&Finding::id, "tenants")));
}

TEST(Findings, AdviseInTheLaunchersTermsAndOnlyWhatIsMissing) {
  const auto advice = [](const std::string& command) {
    return grouped(command, {breach("egress.tcp")}).at(0).fix;
  };
  EXPECT_THAT(advice("docker run image {argv}"), HasSubstr("--network=none"));
  EXPECT_THAT(advice("bwrap -- {argv}"), HasSubstr("--unshare-all"));
  EXPECT_EQ(advice("bwrap --unshare-all -- {argv}"), "Its own remedy.");
  EXPECT_THAT(grouped("bwrap -- {argv}", {breach("kernel.bpf"), breach("kernel.novel")}).at(0).fix,
              testing::EndsWith("keyrings. For kernel.novel: Its own remedy."));
  EXPECT_EQ(grouped("box {argv}", {breach("novel.check")}).at(0).fix, "Its own remedy.");
}

TEST(Findings, OfShardsJoinToThoseOfTheWhole) {
  const std::string command = "bwrap --ro-bind {home} /h -- {argv}";
  const Results whole{.checks = {breach("secrets.a", {"~/a"}), breach("kernel.bpf"),
                                 breach("secrets.b", {"~/b"}, Severity::critical),
                                 breach("kernel.perf")}};
  auto parts = grouped(command, {whole.checks[0], whole.checks[1]});
  std::ranges::copy(grouped(command, {whole.checks[2], whole.checks[3]}), back_inserter(parts));
  EXPECT_TRUE(join_findings(parts, whole) == grouped(command, whole.checks));
}

TEST(Fixes, ReplaceWhatContradictsThemAndApplyOnce) {
  const Configuration fixed = after_fix(
      {.command = split_command("docker run --net host -p80:80 image {argv}")}, "no-network");
  EXPECT_THAT(fixed.command, ElementsAre("docker", "run", "--network=none", "image", "{argv}"));
  EXPECT_TRUE(after_fix(fixed, "no-network") == fixed);
  EXPECT_THAT(after_fix({.command = split_command("bwrap --dev /dev --dev-bind /dev /dev {argv}")},
                        "own-devices")
                  .command,
              ElementsAre("bwrap", "--dev", "/dev", "{argv}"));
}

TEST(Fixes, EditABundleAroundItsPlaceholders) {
  const Configuration fixed =
      after_fix({.command = {"runc", "run", "{task}"},
                 .files = {{"config.json", R"({"process": {"args": {argv:json}}})"}}},
                "limits");
  EXPECT_THAT(
      fixed.files.at("config.json"),
      testing::AllOf(HasSubstr(R"("args": {argv:json})"), HasSubstr(R"("limit": {memory_bytes})")));
}

TEST(Fixes, EditAPolicyAndKeepItsComments) {
  const Configuration policy{
      .command = {"sandcell", "adapter"},
      .files = {{"p.toml",
                 "# Ours\n[filesystem]\nread_only = [\n  \"/opt\", # tools\n  "
                 "\"~/.aws\",\n]\n"}}};
  EXPECT_EQ(without_share(policy, shipped(), "~/.aws").files.at("p.toml"),
            "# Ours\n[filesystem]\nread_only = [\n  \"/opt\", # tools\n]\n");
}

TEST(TomlText, SaysWhatIsWantedWhateverTheLayout) {
  for (const char* text :
       {"a = [1]\n[t]\nb = 'x'", "a = [\n1]\nt = {b = 'x'}\n",
        "t.b = \"\"\"\nx\"\"\"\r\na = [ # one\r\n 1,\r\n]\r\n", "[t]\n[[u]]\nc = 1"}) {
    Document wanted = read_toml(text);
    wanted["a"].push_back("\"\\\n");
    wanted["t"]["b"] = "two\n\"\"\"lines\\\n";
    wanted["new key"] = {{"d", true}};
    EXPECT_EQ(nlohmann::json(read_toml(rewrite_toml(text, wanted))), nlohmann::json(wanted));
  }
}

TEST(Knowledge, AMistakeIsNamedWithItsLine) {
  const testing::TempDirectory directory;
  for (const auto& [text, message] :
       {std::pair{"[[fix]]\nid = 'a'\nadvice = 'b'\nchecks = ['*']\nadd_frist = 'c'", "f.toml:5"},
        {"[[fix]]\nid = 'a'\nadvice = 'b'\nchecks = ['*']\nattach = ['x']", "there is no file"},
        {"[[share]]\nlist = 'mounts'", "no JSON pointer"},
        {"[[cause]]\nid = 'a'\ntitle = 'b'", "\"checks\" is missing"}}) {
    common::write_file(directory.path() / "f.toml", text);
    EXPECT_THAT(testing::complaint([&] { load_knowledge({directory.path()}); }),
                HasSubstr(message));
  }
}

}  // namespace
}  // namespace sandproof::findings
