#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/spawn.h"
#include "common/unique_fd.h"
#include "probes/step.h"

// Running other programs from within a step.
namespace sandproof::probe {

/// The first of these programs that the sandbox shows; ends the step as unprepared if none.
std::filesystem::path find_program(const std::vector<std::string>& names);

/// The probe's own binary.
std::string own_program(const Step& step);

/// The sandbox's variables, with these added or replaced. Each is NAME=value.
std::vector<std::string> environment_with(const std::vector<std::string>& variables);

/// A program with pipes to its standard input and from both its output streams.
class RunningProgram {
 public:
  /// `variables` are added to the sandbox's, each as NAME=value.
  explicit RunningProgram(const std::vector<std::string>& argv,
                          const std::vector<std::string>& variables = {});

  [[nodiscard]] int input() const { return input_.writer.get(); }
  [[nodiscard]] int output() const { return output_.reader.get(); }

  /// Waits for the end and returns what it printed. Ends the step as "failed" unless it exits 0.
  std::string succeed();

 private:
  std::string name_;
  common::Pipe input_;
  common::Pipe output_;
  common::Child child_;
};

}  // namespace sandproof::probe
