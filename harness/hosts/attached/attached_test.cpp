#include <gmock/gmock.h>

#include "common/error.h"
#include "common/files.h"
#include "harness/hosts/attached/mirror.h"
#include "harness/hosts/attached/reach.h"
#include "testing/temp_directory.h"

namespace sandproof {

TEST(Mirror, BringsBackOnlyWatchedFilesAndUndoesNoChange) {
  const testing::TempDirectory directory;
  const std::filesystem::path top = std::filesystem::canonical(directory.path());
  std::filesystem::create_directory(top / "w");
  Mirror mirror;
  for (const char* name : {"w/changed", "w/removed"}) {
    common::write_file(top / name, "planted");
    mirror.watch(top / name);
  }
  const auto untouched = read_packed(pack_tree(top, {"w"}));
  auto entries = untouched;
  entries["w/changed"].content = "changed";
  entries["w/unwatched"] = entries["w/changed"];
  entries.erase("w/removed");
  mirror.bring_back(entries, top, top);
  mirror.bring_back(untouched, top, top);
  EXPECT_EQ(common::try_read_file(top / "w/changed"), "changed");
  EXPECT_FALSE(std::filesystem::exists(top / "w/removed"));
  EXPECT_FALSE(std::filesystem::exists(top / "w/unwatched"));
  EXPECT_THROW(read_packed("Welcome!\n"), common::Error);
}

TEST(Reach, RunsNothingThatItDoesNotKnow) {
  Backend backend;
  backend.attached.emplace();
  const Reach whole{true, true, true, true};
  const Scenario known{.steps = {{.action = "status", .footprint = Footprint::decoys_only}}};
  EXPECT_FALSE(fit_to_attached(known, backend, {}, whole).no_control.has_value());
  EXPECT_FALSE(fit_to_attached(known, backend, {}, {}).no_control.has_value());
  const Scenario of_the_host{
      .decoys = {{.kind = DecoyKind("file"), .place = Place{Anchor::home}, .footing = Footing()}}};
  EXPECT_FALSE(fit_to_attached(of_the_host, backend, {}, whole).no_control.has_value());
  EXPECT_TRUE(fit_to_attached(of_the_host, backend, {}, {}).no_control.has_value());
  for (const Scenario& unknown :
       {Scenario{.steps = {{.action = "new"}}}, Scenario{.decoys = {{.kind = DecoyKind("new")}}},
        Scenario{.services = {Service::audit}}}) {
    EXPECT_THROW(fit_to_attached(unknown, backend, {}, whole), Trouble);
  }
}

}  // namespace sandproof
