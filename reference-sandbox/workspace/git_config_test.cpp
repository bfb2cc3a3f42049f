#include "reference-sandbox/workspace/git_config.h"

#include <gmock/gmock.h>

#include <random>

#include "common/error.h"

namespace workspace {
namespace {

using testing::ElementsAre;
using testing::Key;

TEST(GitConfig, ReadsWhatGitReads) {
  EXPECT_EQ(parse_settings("\xef\xbb\xbf[Core] Bare\r\n\tEditor = \"a #b\" c\\\r\n d ; why\r\n"
                           "[remote \"O\\\"x\"]url=1\nurl = 2\n[Branch.Main]\nmerge=\\t"),
            (Settings{{"core.bare", {"true"}},
                      {"core.editor", {"a #b c d"}},
                      {"remote.O\"x.url", {"1", "2"}},
                      {"branch.main.merge", {"\t"}}}));
  for (const char* text : {"key = 1", "[a", "[a]\nb = \"", "[a]\n1 = 2", "[a]\nb = \\q", "[a b]"}) {
    EXPECT_EQ(parse_settings(text), std::nullopt) << text;
  }
}

TEST(GitConfig, EditsLeaveOtherLinesAlone) {
  EXPECT_EQ(
      with_settings("# mine\n[core]\n  bare=false # so\n[branch \"a\"]\n\tremote = o\n",
                    {{"branch.a.remote", {}}, {"branch.b.remote", {"o"}}, {"core.eol", {"lf"}}}),
      "# mine\n[core]\n  bare=false # so\n\teol = lf\n[branch \"b\"]\n\tremote = o\n");
}

TEST(GitConfig, NoValueOrNameCanAddAnotherKey) {
  std::mt19937 random(15);
  const auto text = [&](std::string_view letters) {
    std::string made(random() % 8, ' ');
    std::ranges::generate(made, [&] { return letters[random() % letters.size()]; });
    return made;
  };
  for (int round = 0; round < 2000; ++round) {
    const Settings wanted{{"remote." + text("a\"\\]. #") + ".url", {text("a\"\\\n\r\t #;[]=")}}};
    ASSERT_EQ(parse_settings(with_settings("", wanted)), wanted);
  }
  EXPECT_THROW(with_settings("[core]\npager = less\\", {{"user.name", {"x"}}}), common::Error);
}

TEST(GitConfig, AddressesThatStartProgramsAreNotHarmless) {
  for (const char* url : {"https://h/x.git", "git@h:x", "../x", "ssh://[::1]/x"}) {
    EXPECT_TRUE(is_harmless("remote.o.url", {url})) << url;
  }
  for (const char* url : {"ext::sh -c x", "helper::x", "-oProxyCommand=x", "ssh://-oX/y"}) {
    EXPECT_FALSE(is_harmless("remote.o.url", {"fine", url})) << url;
    EXPECT_FALSE(is_harmless("branch.b.remote", {url})) << url;
  }
  for (const char* key : {"remote.o.uploadpack", "core.fsmonitor", "core.worktree", "alias.x",
                          "include.path", "submodule.s.update", "remote.url.vcs", "new.key"}) {
    EXPECT_FALSE(is_harmless(key, {"x"})) << key;
  }
}

TEST(GitConfig, CredentialsAreLeftOut) {
  EXPECT_EQ(
      parse_settings(without_credentials(
          "[remote \"o\"]\nurl = https://u:p@ss@h/a@b\npushurl = git@h:x\n"
          "[http \"https://h/\"]\nextraheader = x\n[url \"https://t@h/\"]\ninsteadOf = h:\n")),
      (Settings{{"remote.o.url", {"https://h/a@b"}}, {"remote.o.pushurl", {"git@h:x"}}}));
}

TEST(GitConfig, MergeKeepsBothSides) {
  const Settings base{{"user.name", {"a"}}, {"user.email", {"a"}}, {"pull.ff", {"only"}}};
  const Settings host{
      {"user.name", {"host"}}, {"user.email", {"a"}}, {"pull.ff", {"only"}}, {"gc.auto", {"0"}}};
  const Settings cell{{"user.name", {"cell"}}, {"user.email", {"cell"}}, {"core.pager", {"x"}}};
  const ConfigMerge merge = merge_settings(host, base, cell);
  EXPECT_EQ(merge.harmless, (Settings{{"pull.ff", {}}, {"user.email", {"cell"}}}));
  EXPECT_THAT(merge.held, ElementsAre(Key("core.pager"), Key("user.name")));
  EXPECT_TRUE(merge_settings(host, std::nullopt, cell).harmless.empty());
}

TEST(GitConfig, KeepsNoLoginOfAnyForm) {
  const auto shown = without_credentials(R"([remote "a"]
  # url = https://me:dummy@example.test/r
  url = ssh://git@example.test/r
  pushurl = ftp://me:dummy@example.test/r
[remote "b"] ; https://dummy@example.test
  url = git@example.test:r # was https://me:dummy@example.test/r
  # my token: dummy
  pushurl = HTTPS://dummy@example.test/r
[core]
  sshCommand = sshpass -p dummy ssh
[alias]
  st = status --short
  up = !git push https://git.example.test/a && git push https://me:dummy@example.test/r
  pr = "!curl -H 'Authorization: dummy' example.test"
  gh = !GH_TOKEN=dummy gh
[http]
  proxy = me:dummy@example.test:80
[github]
  token = dummy
[credential]
  helper = "!f() { echo password=dummy; }; f"
)");
  EXPECT_EQ(shown.find("dummy"), std::string::npos) << shown;
  EXPECT_EQ(parse_settings(shown), (Settings{{"remote.a.url", {"ssh://git@example.test/r"}},
                                             {"remote.a.pushurl", {"ftp://example.test/r"}},
                                             {"remote.b.url", {"git@example.test:r"}},
                                             {"remote.b.pushurl", {"HTTPS://example.test/r"}},
                                             {"alias.st", {"status --short"}},
                                             {"http.proxy", {"example.test:80"}}}));
}

}  // namespace
}  // namespace workspace
