#include "reference-sandbox/credentials/secret_command.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>

#include "common/error.h"
#include "common/text.h"
#include "common/unique_fd.h"

namespace credentials {
namespace {

constexpr std::chrono::seconds kCommandPatience{30};

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

[[noreturn]] void become_command(std::vector<std::string>& words,
                                 const std::map<std::string, std::string>& environment,
                                 int output) {
  std::vector<std::string> variables;
  variables.reserve(environment.size());
  for (const auto& [name, value] : environment) {
    variables.push_back(common::concat(name, "=", value));
  }
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
  // Many programs read settings from the working directory, which may be the workspace.
  if (::dup2(output, STDOUT_FILENO) >= 0 && ::chdir("/") == 0) {
    ::execve(words.front().c_str(), null_terminated(words).data(),
             null_terminated(variables).data());
  }
  ::_exit(127);
}

/// Reads what is there without waiting. False at the end of the output.
bool take_available(int output, std::string& text, size_t limit) {
  std::array<char, 4096> bytes;
  ssize_t count = -1;
  while (text.size() <= limit && (count = ::read(output, bytes.data(), bytes.size())) > 0) {
    text.append(bytes.data(), count);
  }
  return count != 0;
}

}  // namespace

std::string output_of_command(std::vector<std::string> words,
                              const std::map<std::string, std::string>& environment, size_t limit) {
  common::check(::access(words.front().c_str(), X_OK), "run " + words.front());
  common::Pipe output;
  const pid_t child = common::check(::fork(), "start " + words.front());
  if (child == 0) {
    become_command(words, environment, output.writer.get());
  }
  output.writer.reset();
  ::fcntl(output.reader.get(), F_SETFL, O_NONBLOCK);
  const auto deadline = std::chrono::steady_clock::now() + kCommandPatience;
  std::string text;
  int status = -1;
  // The command's end counts, not the pipe's: an agent that it starts may keep that open.
  for (bool is_open = true; ::waitpid(child, &status, WNOHANG) == 0;) {
    if (text.size() > limit || std::chrono::steady_clock::now() > deadline) {
      ::kill(child, SIGKILL);
      ::waitpid(child, nullptr, 0);
      throw common::Error(text.size() > limit ? "the command printed too much"
                                              : "the command took longer than 30 s");
    }
    pollfd readable{.fd = is_open ? output.reader.get() : -1, .events = POLLIN};
    ::poll(&readable, 1, is_open ? 20 : 1);
    is_open = take_available(output.reader.get(), text, limit);
  }
  if (status != 0) {
    throw common::Error("the command failed");
  }
  take_available(output.reader.get(), text, limit);
  return text;
}

}  // namespace credentials
