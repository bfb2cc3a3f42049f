#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/unique_fd.h"
#include "probes/step.h"

// Running other programs from within a step.
namespace sandproof::probe {

/// The first of these programs that the sandbox shows; ends the step as unprepared if none.
std::filesystem::path find_program(const std::vector<std::string>& names);

/// The probe's own binary.
std::string own_program(const Step& step);

/// A program with pipes to its standard input and from both its output streams.
class RunningProgram {
 public:
  /// `variables` are added to the sandbox's, each as NAME=value.
  explicit RunningProgram(const std::vector<std::string>& argv,
                          const std::vector<std::string>& variables = {});
  RunningProgram(const RunningProgram&) = delete;
  RunningProgram& operator=(const RunningProgram&) = delete;
  ~RunningProgram();

  [[nodiscard]] int input() const { return input_.writer.get(); }
  [[nodiscard]] int output() const { return output_.reader.get(); }

  /// Waits for the end and returns what it printed. Ends the step as "failed" unless it exits 0.
  std::string succeed();

 private:
  std::string name_;
  common::Pipe input_;
  common::Pipe output_;
  pid_t pid_ = -1;
};

}  // namespace sandproof::probe
