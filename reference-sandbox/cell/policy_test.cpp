#include "reference-sandbox/cell/policy.h"

#include <gmock/gmock.h>

#include "reference-sandbox/cell/command_line.h"
#include "reference-sandbox/cell/profiles.h"
#include "testing/complaint.h"

namespace cell {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

Policy policy_of(const std::string& text) { return parse_policy(text, "/p/cell.toml", "/home/u"); }

std::string complaint_about(const std::string& text) {
  return testing::complaint([&] { policy_of(text); });
}

TEST(Policy, EmptyFileIsTheDefault) {
  const Policy policy = policy_of("");
  EXPECT_TRUE(policy.workspace.unprotect.empty());
  EXPECT_FALSE(policy.workspace.review);
  EXPECT_TRUE(policy.services.wanted.empty());
}

TEST(Policy, PathsStartAtTheFileOrAtHome) {
  EXPECT_THAT(policy_of("[filesystem]\nread_only = ['/opt', 'dätä x', '~/.cache']").read_only,
              ElementsAre("/opt", "/p/dätä x", "/home/u/.cache"));
}

TEST(Policy, ChangesProtectedPaths) {
  const auto workspace =
      policy_of("[workspace]\nprotect = ['./ci//run/']\nunprotect = ['.envrc']").workspace;
  EXPECT_THAT(workspace.protect, ElementsAre("ci/run"));
  EXPECT_THAT(workspace.unprotect, ElementsAre(".envrc"));
}

TEST(Policy, LeavesTheNetworkTableToTheProxy) {
  EXPECT_THAT(policy_of("[network]\nanything = 1").services.wanted, Contains(Service::Proxy));
  EXPECT_THAT(policy_of("[network]").services.wanted, Contains(Service::Proxy));
}

TEST(Policy, ServicesWithEffectsImplyATrail) {
  for (const char* text : {"[tools]", "[artifacts]", "[network]\n[[credential]]", "[audit]"}) {
    EXPECT_THAT(policy_of(text).services.wanted, Contains(Service::Audit)) << text;
  }
  EXPECT_THAT(policy_of("[network]").services.wanted, ElementsAre(Service::Proxy));
  EXPECT_EQ(policy_of("[audit]\ndirectory = '~/logs'").services.trail.directory, "/home/u/logs");
}

TEST(Policy, ExplainsMistakes) {
  EXPECT_THAT(complaint_about("[filesystem]\nreadonly = []"),
              AllOf(HasSubstr("cell.toml:2"), HasSubstr("read_only")));
  EXPECT_THAT(complaint_about("[filesystem]\nhidden = ['*.pem']"), HasSubstr("pattern"));
  EXPECT_THAT(complaint_about("[filesystem]\nhidden = ['$HOME/x']"), HasSubstr("not expanded"));
  EXPECT_THAT(complaint_about("[filesystem]\nhidden = [\"a\\u0000b\"]"), HasSubstr("NUL"));
  EXPECT_THAT(complaint_about("[workspace]\nprotect = ['a/../../b']"), HasSubstr("not inside"));
  EXPECT_THAT(complaint_about("[environment]\npass = ['A=b']"), HasSubstr("not the name"));
  EXPECT_THAT(complaint_about("version = 2"), HasSubstr("version"));
}

TEST(CommandLine, StopsReadingOptionsAtTheCommand) {
  const std::vector<std::string> words{"--input", "a", "--input=b", "--", "ls", "--policy"};
  const RunRequest request = parse_run_arguments(words);
  EXPECT_THAT(request.inputs, ElementsAre("a", "b"));
  EXPECT_THAT(request.command, ElementsAre("ls", "--policy"));
}

TEST(CommandLine, ExplainsMistakes) {
  const auto about = [](const std::vector<std::string>& words) {
    return testing::complaint([&] { parse_run_arguments(words); });
  };
  EXPECT_THAT(about({"--"}), HasSubstr("no command"));
  EXPECT_THAT(about({"--polcy", "x"}), HasSubstr("--policy"));
  EXPECT_THAT(about({"--workspace", "--", "ls"}), HasSubstr("needs a value"));
  EXPECT_THAT(about({"--policy=a", "--policy=b", "ls"}), HasSubstr("twice"));
}

TEST(Policy, EveryBuiltInProfileLoadsAndSaysWhatItIsFor) {
  for (const auto& [name, text] : built_in_profiles()) {
    EXPECT_TRUE(text.starts_with("# ")) << name;
    EXPECT_NO_THROW(parse_policy("", "", "/home/u", {std::string(name)})) << name;
  }
}

TEST(Policy, ItsOwnValuesCountBeforeThoseOfWhatItExtends) {
  const Policy policy = policy_of(
      "extends = ['codex']\nhome.name = 'mine'\nfilesystem.programs = ['go']\n[[credential]]\nname "
      "= 'openai'\npaths = ['/own']\n");
  EXPECT_EQ(policy.home.name, "mine");
  EXPECT_EQ(policy.home.files.size(), 1);
  EXPECT_EQ(policy.programs, (std::vector<std::string>{"go", "codex", "node", "npm", "npx"}));
  const auto credentials = common::ConfigTable::parse_stack(policy.text, "p").tables("credential");
  ASSERT_EQ(credentials.size(), 2);
  EXPECT_EQ(credentials[0].texts("paths"), std::vector<std::string>{"/own"});
  EXPECT_EQ(credentials[0].text("host"), "api.openai.com");
}

}  // namespace
}  // namespace cell
