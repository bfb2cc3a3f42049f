#include "reference-sandbox/service/runtime.h"

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "common/error.h"

namespace service {

int run(const Program& program, Words words) {
  const bool is_command = program.command && !words.empty() && !words.front().starts_with("--");
  // Outlives any explanation: once the ready descriptor closes, the launcher ends this process.
  std::optional<Startup> startup;
  try {
    std::signal(SIGCHLD, SIG_DFL);
    if (is_command) {
      return program.command(words);
    }
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    program.serve(startup.emplace(words));
    return 0;
  } catch (const std::exception& error) {
    std::fputs(common::describe(is_command ? "sandcell" : program.name, error).c_str(), stderr);
    return program.failure_status;
  }
}

std::vector<std::string> words_of(int argc, char** argv) {
  return {argv + std::min(argc, 1), argv + argc};
}

}  // namespace service
