#include "common/files.h"

#include <gmock/gmock.h>

#include "common/text.h"
#include "testing/complaint.h"
#include "testing/temp_directory.h"

namespace common {

TEST(UserText, DropsMarksAndConvertsUtf16) {
  const testing::TempDirectory directory;
  const auto file = directory.path() / "file";
  for (const char* hex : {"efbbbfc3a9f09f9880", "fffee9003dd800de", "feff00e9d83dde00"}) {
    write_file(file, from_hex(hex).value());
    EXPECT_EQ(read_user_text(file, 100), "é😀") << hex;
  }
}

TEST(UserText, RefusesLargeMissingAndUnreadableFiles) {
  const testing::TempDirectory directory;
  const auto complaint_about = [](const std::filesystem::path& path) {
    return testing::complaint([&] { read_user_text(path, 1024); });
  };
  EXPECT_THAT(complaint_about("/dev/zero"), testing::HasSubstr("limit of 1 KiB"));
  EXPECT_THAT(complaint_about(directory.path() / "none"), testing::HasSubstr("No such file"));
  EXPECT_THAT(complaint_about(directory.path()), testing::HasSubstr("Is a directory"));
}

TEST(AtomicWrite, ReplacesTheFileAndLeavesNoDraftOnFailure) {
  const testing::TempDirectory directory;
  write_file_atomically(directory.path() / "file", "old");
  write_file_atomically(directory.path() / "file", "new");
  EXPECT_EQ(try_read_file(directory.path() / "file"), "new");
  std::filesystem::create_directory(directory.path() / "taken");
  EXPECT_THROW(write_file_atomically(directory.path() / "taken", "x"), SystemError);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(directory.path()), {}), 2);
}

}  // namespace common
