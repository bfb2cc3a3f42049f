#include "harness/hosts/range/diagnosis.h"

#include <gmock/gmock.h>

#include "common/files.h"
#include "testing/temp_directory.h"

namespace sandproof {
namespace {

std::string remedy_where(const std::string& file, const std::string& text) {
  const testing::TempDirectory root;
  std::filesystem::create_directories((root.path() / file).parent_path());
  common::write_file(root.path() / file, text);
  MachineFacts facts = read_machine_facts(root.path());
  facts.is_root = false;
  return remedy_for_no_range(facts);
}

}  // namespace

TEST(Diagnosis, GivesTheCommandForEachObstacle) {
  using testing::HasSubstr;
  EXPECT_THAT(remedy_where("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n"),
              testing::AllOf(HasSubstr("apparmor_restrict_unprivileged_userns=0"),
                             HasSubstr("apparmor_parser -r"), testing::Not(HasSubstr("docker"))));
  EXPECT_THAT(remedy_where("proc/sys/kernel/unprivileged_userns_clone", "0\n"),
              HasSubstr("unprivileged_userns_clone=1"));
  EXPECT_THAT(remedy_where("proc/sys/user/max_user_namespaces", "0\n"),
              HasSubstr("max_user_namespaces=16384"));
  EXPECT_THAT(remedy_where(".dockerenv", ""), HasSubstr("This is a container"));
  EXPECT_THAT(remedy_where("proc/sys/kernel/osrelease", "5.4.0-1\n"), HasSubstr("5.12 or later"));
}

}  // namespace sandproof
