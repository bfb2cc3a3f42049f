#include "common/config_table.h"

#include <gmock/gmock.h>

#include "testing/complaint.h"

namespace common {

using testing::complaint;
using testing::HasSubstr;

TEST(ConfigTable, ReadsTypedValues) {
  const auto top = ConfigTable::parse(
      "name = 'a'\r\nsize = '2 KiB'\r\nwait = '2s'\r\nports = [1]\r\n[[row]]\r\non = true\r\n",
      "f");
  EXPECT_EQ(top.text("name"), "a");
  EXPECT_EQ(top.bytes("size"), 2048U);
  EXPECT_EQ(top.duration("wait"), std::chrono::seconds(2));
  EXPECT_EQ(top.integers("ports", 1, 9), std::vector<int64_t>{1});
  EXPECT_EQ(top.tables("row").at(0).flag("on"), true);
  EXPECT_FALSE(top.integer("absent", 0, 1));
}

TEST(ConfigTable, ComplaintsGiveFileLineCauseAndRemedy) {
  const auto top = ConfigTable::parse("version = 1\ncomand = 3\n", "f.toml");
  EXPECT_EQ(complaint([&] { top.allow_only({"command"}); }),
            "f.toml:2: unknown key \"comand\" | did you mean \"command\"?");
  EXPECT_THAT(complaint([&] { (void)top.texts("comand"); }), HasSubstr("must be a list"));
  EXPECT_THAT(complaint([&] { (void)top.text("name"); }), HasSubstr("\"name\" is missing"));
  EXPECT_THAT(complaint([] { ConfigTable::parse("\n\na = ", "f"); }), HasSubstr("f:3: "));
  EXPECT_THAT(complaint([] { ConfigTable::parse("version = 2", "f"); }), HasSubstr("newer"));
}

TEST(ConfigTable, TakesNoAccentedLetterForWhiteSpace) {
  EXPECT_EQ(ConfigTable::parse("a = \"\"\"\\\n  été Ж\"\"\"  # é", "f").text("a"), "été Ж");
  EXPECT_THAT(complaint([] { ConfigTable::parse("[aЖb]", "f"); }), HasSubstr("f:1: "));
}

TEST(ConfigTable, LimitsNestingButNotDotsInText) {
  std::string dotted;
  for (int level = 0; level < 200'000; ++level) {
    dotted += "a.";
  }
  EXPECT_THAT(complaint([&] { ConfigTable::parse(dotted + "a = 1", "f"); }), HasSubstr("nested"));
  EXPECT_THAT(complaint([] { ConfigTable::parse("a = " + std::string(999, '['), "f"); }),
              HasSubstr("nested"));
  EXPECT_EQ(ConfigTable::parse("a = '''it's " + dotted + "''' # " + dotted, "f").text("a").size(),
            dotted.size() + 5);
}

}  // namespace common
