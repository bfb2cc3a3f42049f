#include "common/spawn.h"

#include <gmock/gmock.h>

#include <csignal>

#include "common/files.h"
#include "common/unique_fd.h"

namespace common {

TEST(Spawn, GivesTheChildWhatWasAskedForAndNoMore) {
  Pipe extra;
  write_all(extra.writer.get(), "three\n");
  const UniqueFd stray(::fcntl(extra.reader.get(), F_DUPFD, 77));
  const auto finished = run_to_end(
      {.words = {"/bin/sh", "-c", "read a <&3; echo $a $A $HOME $PWD; [ -e /dev/fd/77 ] || exit 7"},
       .variables = {{"A=b"}},
       .directory = "/usr",
       .descriptors = {kNullDevice, kNullDevice, kNullDevice, extra.reader.get()}});
  EXPECT_EQ(finished.output, "three b /usr\n");
  EXPECT_EQ(finished.status, 7);
}

TEST(Spawn, SaysWhyAProgramCannotRun) {
  EXPECT_THAT([] { spawn({.words = {"/no/such"}}); },
              testing::Throws<SystemError>(testing::Property(&SystemError::error_number, ENOENT)));
}

TEST(Spawn, EndsAChildThatIsTooSlowTooLoudOrLeftBehind) {
  using namespace std::chrono_literals;
  EXPECT_EQ(run_to_end({.words = {"/bin/sleep", "60"}}, 10, 1ms).status, std::nullopt);
  EXPECT_EQ(run_to_end({.words = {"/usr/bin/yes"}}, 10).status, std::nullopt);
  const pid_t pid = spawn({.words = {"/bin/sleep", "60"}}).pid();
  EXPECT_EQ(::kill(pid, 0), -1);
}

}  // namespace common
