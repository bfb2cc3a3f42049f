#include "reference-sandbox/workspace/rules.h"

#include <gmock/gmock.h>

#include "common/text.h"
#include "reference-sandbox/workspace/git_rules.h"
#include "reference-sandbox/workspace/store.h"

namespace workspace {
namespace {

TEST(Rules, EveryPatternMatchesItsOwnExample) {
  for (size_t index = 0; index < enum_names(Rule{}).size(); ++index) {
    const auto rule = static_cast<Rule>(index);
    EXPECT_FALSE(patterns_of(rule).empty());
    for (const Pattern& pattern : patterns_of(rule)) {
      const auto example = common::replace_all(std::string(pattern.text), "*", "X");
      EXPECT_NE(match_end(rule, "/deep/" + example), nullptr) << example;
    }
  }
}

TEST(Rules, PatternsMatchWholeComponentsInAnyCase) {
  EXPECT_NE(match_end(Rule::Runs, "/w/a/.VSCode"), nullptr);
  for (const char* path :
       {"/w/x.vscode", "/w/.vscodeignore", "/w/hgrc", "/w/src/hooks", "/w/Makefile"}) {
    EXPECT_EQ(match_end(Rule::Runs, path), nullptr) << path;
  }
}

GitRole role_in_git(const std::string& path, mode_t mode = S_IFREG) {
  auto parts = common::split(path, '/');
  const auto name = parts.back();
  parts.pop_back();
  GitPosition position = GitPosition().enter(".git", false);
  for (const auto& part : parts) {
    position = position.enter(part, part == "repository");
  }
  return position.role_of(name, mode);
}

TEST(Rules, AGitDirectoryPassesOnlyWhatIsKnownToBeData) {
  for (const char* path : {"HEAD", "refs/heads/config", "refs/heads/fix/objects", "hooks/x.sample",
                           "modules/a/repository/HEAD"}) {
    EXPECT_EQ(role_in_git(path), GitRole::Data) << path;
  }
  for (const char* path :
       {"hooks/pre-commit", "commondir", "unknown", "logs/objects", "modules/a/config",
        "modules/repository/hooks/post-checkout", "worktrees/w/objects", "rebase-merge/strategy"}) {
    EXPECT_EQ(role_in_git(path), GitRole::Runs) << path;
  }
  EXPECT_EQ(role_in_git("refs/heads/x", S_IFLNK), GitRole::Runs);
  EXPECT_EQ(role_in_git("worktrees/w/config.worktree"), GitRole::Config);
  EXPECT_EQ(role_in_git("index.lock"), GitRole::Transient);
}

TEST(Notes, KeepAnyBytesAndDropALineThatIsCutOff) {
  const std::vector<std::string> values{"a b\n%41", "", "\xff"};
  const Notes notes = parse_notes(note_line("key", values) + "key =cut");
  ASSERT_EQ(notes.lines.size(), 1);
  EXPECT_EQ(notes.lines.front().second, values);
}

}  // namespace
}  // namespace workspace
