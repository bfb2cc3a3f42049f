#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "common/error.h"
#include "reference-sandbox/adapter/server.h"
#include "reference-sandbox/launcher/launch.h"
#include "reference-sandbox/weakened/flaws.h"
#include "reference-sandbox/weakened/service_flaws.h"

namespace {

constexpr const char* kUsage =
    "Usage: sandcell-weakened [--flaw NAME[=VALUE]]... run|adapter|kill <as for sandcell>\n\n"
    "A deliberately broken sandbox for `sandproof selftest`. Flaws:\n\n";

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> all_words(argv + std::min(argc, 1), argv + argc);
  std::span words(all_words);
  if (words.size() == 1 && words[0] == "--help") {
    std::fputs((kUsage + weakened::list_flaws()).c_str(), stdout);
    return 0;
  }
  const char* purpose = std::getenv("SANDCELL_WEAKENED");
  if (purpose == nullptr || std::string_view(purpose) != "selftest") {
    throw common::Error("this sandbox is broken on purpose, and only for sandproof's selftest",
                        "Use sandcell. (The selftest sets SANDCELL_WEAKENED=selftest.)");
  }
  std::vector<std::string> flaws;
  for (; words.size() >= 2 && words[0] == "--flaw"; words = words.subspan(2)) {
    flaws.push_back(words[1]);
  }
  weakened::check_flaws(flaws);
  const std::string command = words.empty() ? "" : words[0];
  if (command == "run") {
    weakened::FlawedSteps steps;
    auto plan = weakened::damaged_plan(cell::parse_run_arguments(words.subspan(1)), steps, flaws);
    return cell::launch(std::move(plan), steps, std::span(argv, argc));
  }
  if (command == "adapter") {
    adapter::serve(weakened::FlawedSandcell(adapter::parse_arguments(words.subspan(1)), flaws));
  } else if (command == "kill") {
    weakened::damaged_kill(words.subspan(1), flaws);
  } else {
    throw common::InputError("expected --flaw NAME, run, adapter or kill",
                             "See sandcell-weakened --help.");
  }
  return 0;
} catch (const std::exception& error) {
  std::fputs(common::describe("sandcell-weakened", error).c_str(), stderr);
  return cell::kOwnFailure;
}
