#include <csignal>
#include <cstdio>
#include <map>
#include <thread>

#include "common/files.h"
#include "reference-sandbox/weakened-proxy/session.h"

namespace weakened_proxy {
namespace {

[[noreturn]] void run(const std::vector<std::string>& words) {
  std::set<Flaw> flaws;
  std::map<std::string, std::string> options;
  for (size_t at = 0; at + 1 < words.size(); at += 2) {
    const std::string& value = words[at + 1];
    if (words[at] != "--flaw") {
      options[words[at]] = value;
    } else if (const auto flaw = common::parse_enum<Flaw>(value)) {
      flaws.insert(*flaw);
    } else {
      throw common::InputError(common::concat("unknown flaw \"", value, "\""),
                               common::suggest(value, common::all_names<Flaw>()));
    }
  }
  const auto descriptor = [&](const std::string& option) {
    if (!options.contains(option)) {
      throw common::InputError(option + " is missing",
                               "only `sandcell-weakened --flaw proxy-flaw=NAME` starts this");
    }
    return common::UniqueFd(std::stoi(options[option]));
  };
  const std::string policy =
      common::read_up_to(descriptor("--policy-fd").get(), common::ConfigTable::kLargestFile);
  const Rules rules(common::ConfigTable::parse(policy, options["--policy-name"]), flaws);
  const common::UniqueFd listener = descriptor("--listen-fd");
  common::write_all(descriptor("--ready-fd").get(), "ready\n");
  while (true) {
    std::thread(serve, rules, common::own(::accept(listener.get(), nullptr, nullptr), "accept"))
        .detach();
  }
}

}  // namespace
}  // namespace weakened_proxy

int main(int argc, char** argv) {
  ::signal(SIGPIPE, SIG_IGN);
  try {
    weakened_proxy::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fputs(common::describe("sandcell-proxy-weakened", error).c_str(), stderr);
  }
  return 1;
}
