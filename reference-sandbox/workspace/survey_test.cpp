#include "reference-sandbox/workspace/survey.h"

#include <gmock/gmock.h>

#include "common/files.h"
#include "testing/temp_directory.h"

namespace workspace {
namespace {

TEST(Listing, IsTakenOnlyWhole) {
  const Listing inner{.name = "b", .inode = 47, .changed = 5, .suspects = {".env"}};
  const auto bytes = encode_listing({.name = ".", .is_lead = true, .below = {inner, inner}});
  EXPECT_EQ(encode_listing(decode_listing(bytes).value()), bytes);
  for (size_t size = 0; size < bytes.size(); ++size) {
    auto damaged = bytes.substr(0, size);
    EXPECT_FALSE(decode_listing(damaged));
    damaged.resize(bytes.size());
    EXPECT_FALSE(decode_listing(damaged));
  }
}

TEST(Secrets, ThatArriveAreFoundWithoutASearch) {
  const testing::TempDirectory store;
  const testing::TempDirectory directory;
  const std::string top = std::filesystem::canonical(directory.path());
  std::filesystem::create_directories(top + "/old/deep");
  Secrets secrets(top, top, {}, store.path());
  Survey survey(top, top, store.path());
  survey.await_arrivals();
  ASSERT_THAT(survey.take(secrets).withheld, testing::IsEmpty());

  common::write_file(top + "/old/deep/.env", "dummy");
  common::write_file(top + "/old/deep/notes", "dummy");
  EXPECT_THAT(survey.take_arrivals(secrets).withheld, testing::ElementsAre(top + "/old/deep/.env"));
  std::filesystem::rename(top + "/old", top + "/new");
  EXPECT_THAT(survey.take_arrivals(secrets).withheld, testing::ElementsAre(top + "/new/deep/.env"));
  common::write_file(top + "/new/deep/a.pem", "PRIVATE dummy");
  EXPECT_THAT(survey.take_arrivals(secrets).withheld,
              testing::ElementsAre(top + "/new/deep/a.pem"));
}

}  // namespace
}  // namespace workspace
