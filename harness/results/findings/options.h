#pragma once

#include <optional>

#include "harness/results/findings/knowledge.h"

// A launcher's options within a command.
namespace sandproof::findings {

/// Indices into the command; `end` is past the last option.
struct OptionRange {
  size_t program = 0;
  size_t begin = 0;
  size_t end = 0;
};

/// Nothing if the command does not run this launcher.
std::optional<OptionRange> find_options(const Launcher& launcher, const Words& command);

struct Option {
  /// How many words of the command it takes up.
  size_t length = 0;
  Words values;
};

/// The option `name` with that many values, if it stands at `at`: "-v X", "-vX" or "--volume=X".
std::optional<Option> option_at(const Words& command, size_t at, const std::string& name,
                                size_t values);

/// The command with the fix's options and wrappers. What it has already is not added again.
Words with_options(Words command, const Launcher& launcher, const Fix& fix,
                   const std::string& workspace_inside);

}  // namespace sandproof::findings
