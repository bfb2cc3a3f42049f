#include "reference-sandbox/cell/plan.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "common/files.h"
#include "reference-sandbox/cell/paths.h"
#include "testing/complaint.h"
#include "testing/temp_directory.h"

namespace cell {
namespace {

namespace fs = std::filesystem;

class PlanTest : public testing::Test {
 protected:
  PlanTest() { fs::create_directories(workspace + "/a/b"); }

  [[nodiscard]] Plan plan() const { return make_plan(request, policy, {.uid = 7, .gid = 8}); }
  [[nodiscard]] std::string refusal() const {
    return testing::complaint([&] { static_cast<void>(plan()); });
  }
  static bool has(const Plan& plan, Mount::Kind kind, const std::string& path) {
    return std::ranges::any_of(
        plan.mounts, [&](const Mount& mount) { return mount.kind == kind && mount.path == path; });
  }

  testing::TempDirectory directory;
  std::string top = fs::canonical(directory.path());
  std::string workspace = top + "/work";
  RunRequest request{.workspace = workspace, .command = {"true"}};
  Policy policy;
};

TEST_F(PlanTest, OnlyTheWorkspaceIsWritableOnTheHost) {
  request.inputs = {top};
  const Plan made = plan();
  for (const Mount& mount : made.mounts) {
    EXPECT_EQ(mount.kind == Mount::Kind::Host && mount.writable, mount.path == workspace);
  }
  EXPECT_TRUE(std::ranges::is_sorted(made.mounts, {}, &Mount::path));
}

TEST_F(PlanTest, PrefixIsNotContainment) {
  EXPECT_FALSE(in_writable_host_directory(plan(), workspace + "-other/file"));
  EXPECT_TRUE(in_writable_host_directory(plan(), workspace + "/file"));
}

TEST_F(PlanTest, APathWorksInsideAsItWasWritten) {
  fs::create_symlink("work", top + "/link");
  request.workspace = top + "/link/";
  EXPECT_EQ(plan().workspace, workspace);
  EXPECT_TRUE(has(plan(), Mount::Kind::Link, top + "/link"));
}

TEST_F(PlanTest, EphemeralWorkspaceIsScratch) {
  request.workspace.reset();
  EXPECT_TRUE(has(plan(), Mount::Kind::Scratch, plan().workspace));
}

TEST_F(PlanTest, RefusesUnsafePaths) {
  fs::create_symlink(top, workspace + "/planted");
  for (const auto& [input, cause] :
       std::map<std::string, std::string>{{workspace + "/planted", "symbolic link"},
                                          {workspace, "both read-only and writable"},
                                          {top + "/missing", "No such file"},
                                          {"/", "kernel interfaces"},
                                          {"/proc/sys", "kernel interfaces"}}) {
    request.inputs = {input};
    EXPECT_THAT(refusal(), testing::HasSubstr(cause));
  }
}

TEST_F(PlanTest, HidingPinsTheParents) {
  policy.hidden = {{"a/b", "/elsewhere/a/b"}, {top, top}};
  EXPECT_TRUE(has(plan(), Mount::Kind::Hidden, workspace + "/a/b"));
  EXPECT_FALSE(has(plan(), Mount::Kind::Hidden, top));
  EXPECT_TRUE(plan().pins.contains(workspace + "/a"));
}

TEST_F(PlanTest, AHiddenPathThatMatchesNothingIsReported) {
  policy.hidden = {{"a/b", "/elsewhere/a/b"}, {".evn", "/elsewhere/.evn"}};
  EXPECT_THAT(plan().warnings, testing::ElementsAre(testing::HasSubstr("\".evn\"")));
}

TEST_F(PlanTest, DefaultLimitsGiveWayToThePolicy) {
  policy.limits.tighten(Limit::Processes, 100000);
  Plan limited = plan();
  add_default_limits(limited);
  EXPECT_EQ(limited.limits[Limit::Processes], 100000);
  EXPECT_GT(limited.limits[Limit::Memory].value_or(0), 0);
  EXPECT_THAT(limited.best_effort, testing::ElementsAre(Limit::Memory));
}

TEST_F(PlanTest, LinkLoopsEnd) {
  fs::create_symlink("loop", top + "/loop");
  EXPECT_EQ(trace_path("loop", top).error, ELOOP);
}

}  // namespace
}  // namespace cell
