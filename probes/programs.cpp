#include "probes/programs.h"

#include <algorithm>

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

std::vector<std::string> environment_with(const std::vector<std::string>& variables) {
  std::vector<std::string> all = variables;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view own = *each;
    if (std::ranges::none_of(variables, [&](const std::string& added) {
          return added.starts_with(own.substr(0, own.find('=') + 1));
        })) {
      all.emplace_back(own);
    }
  }
  return all;
}

RunningProgram::RunningProgram(const std::vector<std::string>& argv,
                               const std::vector<std::string>& variables)
    : name_(argv.front()),
      child_(common::spawn(
          {.words = argv,
           .variables = environment_with(variables),
           .descriptors = {input_.reader.get(), output_.writer.get(), output_.writer.get()}})) {
  input_.reader.reset();
  output_.writer.reset();
}

std::string RunningProgram::succeed() {
  constexpr size_t kTailShown = 400;
  input_.writer.reset();
  std::string printed = common::read_up_to(output(), 1U << 20U);
  output_.reader.reset();
  constexpr int kSignalled = 128;
  if (const int status = child_.wait(); status != 0) {
    const std::string_view text = common::trim(printed);
    throw Stop{"failed",
               common::concat(name_, status > kSignalled ? " was killed: " : " failed: ",
                              text.substr(text.size() - std::min(text.size(), kTailShown)))};
  }
  return printed;
}

}  // namespace sandproof::probe
