#include <algorithm>
#include <cstdio>

#include "common/error.h"
#include "common/text.h"
#include "reference-sandbox/cell/launch.h"

namespace {

constexpr const char* kHelp =
    R"(Usage: sandcell run [--policy FILE] [--input DIR]... [--workspace DIR] -- COMMAND...

Runs a command in a sandbox that shows the system's programs and what you name here,
with no network and nothing inherited.

  --workspace DIR  writable, and the working directory (default: empty and discarded)
  --input DIR      read-only; may be repeated
  --policy FILE    TOML: further paths, variables, protected paths and network access
  --help, --version

Exit status: the command's; 128+N if signal N ended it; 125 if sandcell itself failed;
126 if the command cannot be run; 127 if it was not found.
)";

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h"; }

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (words.empty()) {
    std::fputs(kHelp, stderr);
    return cell::kOwnFailure;
  }
  if (asks_for_help(words[0]) || (words.size() == 2 && asks_for_help(words[1]))) {
    std::fputs(kHelp, stdout);
    return 0;
  }
  if (words[0] == "--version") {
    std::puts("sandcell " SANDPROOF_VERSION);
    return 0;
  }
  if (words[0] != "run") {
    throw common::InputError("unknown command " + words[0],
                             common::suggest(words[0], {"run", "--help", "--version"}));
  }
  return cell::launch(cell::plan_run(std::span(words).subspan(1)), std::span(argv, argc));
} catch (const std::exception& error) {
  std::fputs(common::describe("sandcell", error).c_str(), stderr);
  return cell::kOwnFailure;
}
