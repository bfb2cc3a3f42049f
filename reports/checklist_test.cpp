#include "reports/checklist.h"

#include <gmock/gmock.h>

#include <map>

#include "common/files.h"
#include "reports/test_results.h"
#include "testing/complaint.h"
#include "testing/temp_directory.h"

namespace sandproof {
namespace {

using testing::HasSubstr;

std::string checklist_complaint(const std::string& text) {
  const testing::TempDirectory directory;
  common::write_file(directory.path() / "list.toml", text);
  return testing::complaint([&] { load_checklist(directory.path() / "list.toml"); });
}

TEST(Checklist, ShipsTheFixedItemsInFivePhases) {
  std::vector<std::string> expected;
  for (const auto& [area, count] : std::vector<std::pair<std::string, int>>{
           {"GOV", 4}, {"ISO", 5}, {"IAM", 5}, {"NET", 5}, {"POL", 5}, {"MON", 5}, {"TST", 5}}) {
    for (int number = 1; number <= count; ++number) {
      expected.push_back(area + "-" + std::to_string(number));
    }
  }
  std::vector<std::string> ids;
  std::map<Evidence, std::string> by_evidence;
  for (const ChecklistItem& item : shipped_checklist().items) {
    ids.push_back(item.id);
    by_evidence[item.evidence] += item.id + " ";
  }
  EXPECT_EQ(ids, expected);
  EXPECT_EQ(by_evidence[Evidence::attestation], "GOV-1 GOV-2 GOV-4 MON-5 TST-5 ");
  EXPECT_EQ(by_evidence[Evidence::both], "GOV-3 ISO-1 POL-5 MON-4 TST-2 ");
  EXPECT_EQ(shipped_checklist().phases.size(), 5);
}

TEST(Checklist, ExplainsWhatIsWrongWithAFile) {
  const std::string item = "[[item]]\nid = 'X-1'\nstatement = 's'\nevidence = 'T'\n";
  const std::string phase = "[[phase]]\nname = 'n'\nallows = 'a'\n";
  const std::string whole_phase = phase + "items = ['X-1']\n";
  EXPECT_EQ(checklist_complaint(item + whole_phase), "(accepted)");
  EXPECT_THAT(checklist_complaint(""), HasSubstr("has no items"));
  EXPECT_THAT(checklist_complaint(item), HasSubstr("list.toml:2: X-1 is in no phase"));
  EXPECT_THAT(checklist_complaint(item + item), HasSubstr(":6: a second item is called X-1"));
  EXPECT_THAT(checklist_complaint(item + phase), HasSubstr("at least one item"));
  EXPECT_THAT(checklist_complaint(item + phase + "items = ['X-2']"),
              HasSubstr(":8: unknown item \"X-2\" | did you mean \"X-1\"?"));
  EXPECT_THAT(checklist_complaint(item + whole_phase + whole_phase),
              HasSubstr("already in a phase"));
  EXPECT_THAT(checklist_complaint(item + "need_suites = ['a']\n" + whole_phase),
              HasSubstr("did you mean \"needs_suites\"?"));
  EXPECT_THAT(checklist_complaint(item + "not_applicable_given = 'X-1'\n" + whole_phase),
              HasSubstr("X-1 cannot show that another item does not apply"));
  EXPECT_THAT(checklist_complaint("version = 2\n" + item + whole_phase), HasSubstr("version"));
}

}  // namespace
}  // namespace sandproof
