#include "harness/core/backend/backend_file.h"

#include <gmock/gmock.h>

#include "harness/core/backend/shell_words.h"
#include "harness/core/backend/template.h"
#include "testing/complaint.h"

namespace sandproof {
namespace {

std::string backend_complaint(const std::string& text) {
  return testing::complaint([&] { load_backend(common::ConfigTable::parse(text, "b.toml"), "/"); });
}

}  // namespace

TEST(Template, NeverSplitsOrExpandsAValue) {
  const TemplateValues values = {{"argv", {"a b", "{task}"}}, {"task", {"it's"}}};
  EXPECT_THAT(expand_words({"--id={task}", "-x={argv}", "{argv:shell}", "{argv:json}"}, values),
              testing::ElementsAre("--id=it's", "-x=a b", "-x={task}", "'a b' '{task}'",
                                   R"(["a b","{task}"])"));
  EXPECT_EQ(expand_text(R"({"id": {task:json}} ${HOME} {{task}} {})", values),
            R"({"id": "it's"} ${HOME} {task} {})");
}

TEST(SplitCommand, FollowsShellQuotingAndNothingElse) {
  EXPECT_THAT(split_command(R"(  box 'a b'c "d \"e\" \n" f\ g '' $(x);)"),
              testing::ElementsAre("box", "a bc", R"(d "e" \n)", "f g", "", "$(x);"));
  EXPECT_THROW(split_command("box 'open"), common::InputError);
}

TEST(BackendFile, NeedsOnlyANameAndACommand) {
  EXPECT_EQ(backend_complaint("name = 'a'\ncommand = ['box', '{argv}']"), "(accepted)");
}

TEST(BackendFile, ExplainsMistakes) {
  using testing::HasSubstr;
  EXPECT_THAT(backend_complaint("name = 'a'\ncommand = ['box']"),
              HasSubstr("b.toml:2: the command never runs"));
  EXPECT_THAT(backend_complaint("name = 'a'\ncommand = ['{argv}', '{worksapce}']"),
              HasSubstr("did you mean \"workspace\""));
  EXPECT_THAT(backend_complaint("name = 'a'\ncommand = 'box {argv}'"), HasSubstr("must be a list"));
  EXPECT_THAT(backend_complaint("name = 'a'\ncommand = ['{argv}']\nexpose = ['/proc']"),
              HasSubstr("seal"));
  EXPECT_THAT(backend_complaint("name = 'a'\ncommand = ['{argv}']\n[files]\n'../x' = ''"),
              HasSubstr("no valid name"));
  EXPECT_THAT(testing::complaint([] { wrap_command("box"); }), HasSubstr("put {argv}"));
}

TEST(Wrap, ExpandsWhatAShellWould) {
  using testing::ElementsAre;
  EXPECT_THAT(
      wrap_command(R"(box -v=~/a:$HOME a~ "~" '$A' \$A "\$A" $1 {argv})").command,
      ElementsAre("box", "-v={home}/a:{home}", "a~", "~", "$A", "$A", "$A", "$1", "{argv}"));
  EXPECT_THAT(wrap_command(R"x(box ${a:-b c} "x$(jq ".a" f)" `id -u` {argv})x").command,
              ElementsAre("box", "{shell:${a:-b c}}", R"(x{shell:$(jq ".a" f)})", "{shell:`id -u`}",
                          "{argv}"));
  EXPECT_THAT(wrap_command(R"(sh -ce -- "A=1; echo $A ~" $A {argv})").command,
              ElementsAre("sh", "-ce", "--", "A=1; echo $A ~", "{shell:$A}", "{argv}"));
}

TEST(ShellPlaceholder, IsOnlyEverWhatWasMeantAsOne) {
  const std::string text = "{shell:$(awk '{print}')}";
  EXPECT_THAT(placeholders_in(text), testing::ElementsAre("shell:$(awk '{print}')"));
  EXPECT_THAT(placeholders_in(as_template(text)), testing::IsEmpty());
  EXPECT_EQ(expand_text(as_template(text), {}), text);
}

TEST(ShellPlaceholder, FailsRatherThanMissASecret) {
  const ChildSetup setup{.environment = {{"a", "1 $(b)"}}};
  EXPECT_EQ(expand_by_shell("$a", setup), "1 $(b)");
  EXPECT_EQ(expand_by_shell("${b:-x}", setup), "x");
  EXPECT_EQ(expand_by_shell("$(false)", setup), "");
  EXPECT_THROW(expand_by_shell("${b:?}", setup), common::Error);
  EXPECT_THROW(expand_by_shell("$(no-such-token-printer)", setup), common::Error);
}

}  // namespace sandproof
