#pragma once

#include <functional>

#include "reference-sandbox/service/command_line.h"
#include "reference-sandbox/service/startup.h"

namespace service {

/// A program that serves a cell when sandcell starts it, and carries out the operator's commands.
struct Program {
  const char* name;
  /// Given all the words, the command's name first. Returns the exit status.
  std::function<int(Words)> command;
  /// Reads the policy, calls confine() and Startup::announce_ready(), and serves.
  std::function<void(Startup&)> serve;
  int failure_status = 125;
};

/// The whole of main(), given the words after the program's name. Explains any failure.
int run(const Program& program, Words words);

std::vector<std::string> words_of(int argc, char** argv);

}  // namespace service
