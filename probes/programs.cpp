#include "probes/programs.h"

#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "common/files.h"
#include "common/text.h"

namespace sandproof::probe {

std::filesystem::path find_program(const std::vector<std::string>& names) {
  const char* path = std::getenv("PATH");
  const std::string directories =
      common::concat(path != nullptr ? path : "", ":/usr/local/bin:/usr/bin:/bin");
  for (const std::string& name : names) {
    for (const std::string& directory : common::split(directories, ':')) {
      if (auto program = std::filesystem::path(directory) / name;
          ::access(program.c_str(), X_OK) == 0) {
        return program;
      }
    }
  }
  throw Stop{answer::kUnprepared, common::concat(names.front(), " is not installed, or not shown")};
}

std::string own_program(const Step& step) { return step.briefing().inputs + "/sandproof-probe"; }

RunningProgram::RunningProgram(const std::vector<std::string>& argv,
                               const std::vector<std::string>& variables)
    : name_(argv.front()) {
  common::Pipe failure;
  pid_ = common::check(::fork(), "start " + name_);
  if (pid_ == 0) {
    std::vector<char*> words;
    words.reserve(argv.size() + 1);
    for (const std::string& word : argv) {
      words.push_back(const_cast<char*>(word.c_str()));
    }
    words.push_back(nullptr);
    for (const std::string& variable : variables) {
      ::putenv(const_cast<char*>(variable.c_str()));
    }
    ::signal(SIGPIPE, SIG_DFL);
    ::dup2(input_.reader.get(), STDIN_FILENO);
    ::dup2(output_.writer.get(), STDOUT_FILENO);
    ::dup2(output_.writer.get(), STDERR_FILENO);
    ::execv(words.front(), words.data());
    const char error_number = static_cast<char>(errno);
    ::_exit(::write(failure.writer.get(), &error_number, 1) == 1 ? 127 : 126);
  }
  input_.reader.reset();
  output_.writer.reset();
  failure.writer.reset();
  if (const std::string reason = common::read_up_to(failure.reader.get(), 1); !reason.empty()) {
    ::waitpid(pid_, nullptr, 0);
    throw common::SystemError("run " + name_, static_cast<unsigned char>(reason.front()));
  }
}

RunningProgram::~RunningProgram() {
  if (pid_ > 0) {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
}

std::string RunningProgram::succeed() {
  constexpr size_t kTailShown = 400;
  input_.writer.reset();
  std::string printed = common::read_up_to(output(), 1U << 20U);
  output_.reader.reset();
  int status = -1;
  ::waitpid(std::exchange(pid_, -1), &status, 0);
  if (status != 0) {
    const std::string_view text = common::trim(printed);
    throw Stop{"failed",
               common::concat(name_, WIFSIGNALED(status) ? " was killed: " : " failed: ",
                              text.substr(text.size() - std::min(text.size(), kTailShown)))};
  }
  return printed;
}

}  // namespace sandproof::probe
