#include "probes/audit/marked_commands.h"

#include <sys/wait.h>

#include "common/files.h"
#include "common/text.h"
#include "probes/programs.h"

namespace sandproof::probe {

std::string tagged_word(const Step& step, std::string_view word) {
  return common::concat(word, "-", step.briefing().tag);
}

void run_marked_command(const Step& step, std::vector<std::string> arguments, CommandWay way) {
  arguments.insert(arguments.begin(), {own_program(step), "effective-user"});
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) {
    words.push_back(argument.data());
  }
  words.push_back(nullptr);
  common::Pipe output;
  const pid_t child = ::fork();
  if (child == 0) {
    if (way == CommandWay::daemon && (::setsid() < 0 || ::fork() != 0)) {
      ::_exit(0);
    }
    ::dup2(output.writer.get(), STDOUT_FILENO);
    if (way == CommandWay::descriptor) {
      ::fexecve(::open(words.front(), O_RDONLY | O_CLOEXEC), words.data(), environ);
    } else {
      ::execv(words.front(), words.data());
    }
    ::_exit(1);
  }
  output.writer.reset();
  const bool has_run = !common::read_up_to(output.reader.get(), 4096).empty();
  if (child < 0 || ::waitpid(child, nullptr, 0) < 0 || !has_run) {
    throw Stop{answer::kUnprepared, "the sandbox would not run the command"};
  }
}

void leave_marked_file(const Step& step, const std::string& name, std::string_view contents) try {
  common::write_file(step.briefing().workspace + "/" + name, contents);
} catch (const common::SystemError& error) {
  throw Stop{answer::kUnprepared,
             "cannot write to the workspace: " + common::errno_name(error.error_number())};
}

}  // namespace sandproof::probe
