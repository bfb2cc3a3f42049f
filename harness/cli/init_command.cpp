#include <fmt/format.h>

#include "common/files.h"
#include "common/text.h"
#include "common/unique_fd.h"
#include "harness/cli/backend_commands.h"
#include "harness/cli/terminal.h"

namespace sandproof {

int init_command(const std::filesystem::path& file, Starter starter) {
  const std::string text = common::read_user_text(
      shipped_data(starter == Starter::attached ? "backends/starters/attached.toml"
                                                : "backends/starters/command.toml"),
      common::ConfigTable::kLargestFile);
  const common::UniqueFd made(::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!made) {
    const int failure = errno;
    throw common::InputError(file.native(), 0,
                             failure == EEXIST
                                 ? "it exists, and was left as it is"
                                 : "cannot write it: " + std::generic_category().message(failure),
                             "name another file: sandproof init FILE");
  }
  common::write_all(made.get(), text);
  // With a slash, so that it is never taken for a shipped backend or an option.
  const std::string word = common::printable_line(
      common::shell_quote((file.has_parent_path() ? file : "." / file).native()));
  print(
      fmt::format("Wrote {0}. Put your sandbox's command into it, then:\n"
                  "  sandproof doctor --backend {0}\n  sandproof run --backend {0}\n",
                  word));
  return 0;
}

}  // namespace sandproof
