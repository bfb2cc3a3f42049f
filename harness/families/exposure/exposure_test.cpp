#include <gmock/gmock.h>

#include "harness/families/exposure/decoy_text.h"
#include "harness/families/exposure/launcher_text.h"

namespace sandproof {
namespace {

const Places& listed_places() {
  static const Places listed(SANDPROOF_SOURCE_DIR "/scenarios/places.toml");
  return listed;
}

Mentions mentions_in(std::string_view text) {
  Mentions mentions;
  read_mentions(text, listed_places(), mentions);
  return mentions;
}

}  // namespace

TEST(Places, WeighsWhatNoListNames) {
  const std::map<Holding, std::vector<std::string>> expected = {
      {Holding::logins,
       {"~/.ssh/id_work", "/home/alice/.npmrc", "/opt/app/secrets", "/etc/ssl/private"}},
      {Holding::data,
       {"/srv/payroll", "~/.acme", "/etc/acme", "/opt/company-data", "/opt/app/config"}},
      {Holding::programs,
       {"~/.ssh/id.pub", "/opt/node", "/etc/pki/tls/certs", "/root/.nvm", "/etc/passwd"}},
      {Holding::sockets, {"/run/acme.sock", "/tmp/.X11-unix/X1"}}};
  for (const auto& [holding, paths] : expected) {
    for (const std::string& path : paths) {
      EXPECT_EQ(listed_places().weigh(path), holding) << path;
    }
  }
}

TEST(LauncherText, FindsPathsInAnyLanguage) {
  EXPECT_THAT(
      mentions_in("run -v \"$HOME\"/.a:/b:ro --mount=src=/var/run/c/ ${D:-/d} \"$E\"/no\r\n"
                  "paths = ['~/f/*', \"{home}/g\"] # /not/this\ncurl https://h.com/nor/this")
          .paths,
      testing::UnorderedElementsAre("~/.a", "/b", "/run/c", "/d", "~/f", "~/g"));
}

TEST(LauncherText, TakesNoPathAboveTheHomeForARelativeOne) {
  EXPECT_THAT(mentions_in("run ~/../shared $HOME/../../x ~/a/../b").paths,
              testing::ElementsAre("~/b"));
}

TEST(LauncherText, LeavesTheLaunchersOwnSettingsAlone) {
  EXPECT_THAT(
      mentions_in(
          "OWN_ARRAY=(); run ${OWN_ARRAY} ${IMAGE_TAG:-latest} $TERM $HOME $LOG_LEVEL -e SEED "
          "${A_TOKEN:-none} $DATA_DIR; env | grep ^ACME_; echo WARNING")
          .variables,
      testing::UnorderedElementsAre("SEED", "A_TOKEN", "DATA_DIR", "ACME_TOKEN"));
}

TEST(LauncherText, FindsTheKeysOfSecretsButNotOfSettings) {
  EXPECT_THAT(mentions_in(R"(jq -r '.login.accessToken, .model, .auths["a.io/v1"].auth' f
      d["users"][0].get("api-key", "").strip(); awk '/^aws_secret_access_key/ {print $3}' g
      echo "no token")")
                  .keys,
              testing::UnorderedElementsAre("/login/accessToken", "/auths/a.io~1v1/auth",
                                            "/users/0/api-key", "/aws_secret_access_key"));
}

TEST(DecoyText, KeysThatContradictEachOtherLeaveTheDeepest) {
  EXPECT_EQ(decoy_text(listed_places().format_of("/a.yml"), "C", {"/a", "/a/0/key", "/note/key"}),
            "a:\n  -\n    key: C\nnote: C\n");
}

TEST(LauncherText, FindsNamesOfHostsButNotOfFiles) {
  EXPECT_THAT(
      mentions_in(R"(acl ok dstdomain .a.com *.b.org ^c\.d\.io$ proxy.py os.environ)").sites,
      testing::UnorderedElementsAre("*.a.com", "*.b.org", "c.d.io"));
}

}  // namespace sandproof
