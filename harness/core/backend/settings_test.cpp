#include "harness/core/backend/settings.h"

#include <gmock/gmock.h>

#include "harness/core/backend/backend_file.h"
#include "testing/complaint.h"

namespace sandproof {
namespace {

Backend backend_set_to(const SettingAssignments& assignments) {
  return with_settings(load_backend(common::ConfigTable::parse(R"(
    name = "box"
    command = ["box", "{settings.options}", "{argv}"]
    [settings.options]
    kind = "words"
    description = "More"
    default = ["-q"])",
                                                               "b.toml"),
                                    "/"),
                       assignments);
}

}  // namespace

TEST(Settings, TakeWordsAndConnectTheirPlaceholders) {
  const Backend backend =
      backend_set_to({{"box.options", "-m {memory_bytes} 'a b'"}, {"other.x", ""}});
  EXPECT_TRUE(backend.offer.takes(Limit::memory_bytes));
  EXPECT_THAT(expand_words(backend.command, with_setting_values(backend, {{"memory_bytes", {"9"}},
                                                                          {"argv", {"p"}}})),
              testing::ElementsAre("box", "-m", "9", "a b", "p"));
  EXPECT_FALSE(backend_set_to({}).offer.takes(Limit::memory_bytes));
}

TEST(Settings, ExplainMistakes) {
  using testing::HasSubstr;
  EXPECT_THAT(testing::complaint([] { backend_set_to({{"option", "x"}}); }),
              HasSubstr("--set options=..."));
  EXPECT_THAT(testing::complaint([] { backend_set_to({{"options", "{argv}"}}); }),
              HasSubstr("cannot hold {argv}"));
}

TEST(Template, KeepsEscapedTextAndRepeatsLines) {
  for (const std::string text :
       {"{task}{argv:json}", "{{task}}", "${HOME} {a.b} {", "${task:json}"}) {
    EXPECT_EQ(expand_text(as_template(text), {}), text);
  }
  EXPECT_EQ(expand_lines("a\n-{allow_hosts}\n+{deny_hosts}\nz",
                         {{"allow_hosts", {"x", "y"}}, {"deny_hosts", {}}}),
            "a\n-x\n-y\nz");
  EXPECT_EQ(expand_text("{wall_ms:seconds} {wall_ms:clock}", {{"wall_ms", {"61001"}}}),
            "62 00:01:02");
}

TEST(BackendFile, EveryShippedOneLoads) {
  const std::filesystem::path shipped = SANDPROOF_SOURCE_DIR "/backends";
  for (const std::string& name : shipped_backend_names(shipped)) {
    EXPECT_EQ(find_backend(name, shipped).name, name);
  }
}

}  // namespace sandproof
