#pragma once

#include "harness/results/findings/configuration.h"
#include "harness/results/findings/knowledge.h"

// Reading a configuration, and changing it, by what is known of its launcher.
namespace sandproof::findings {

/// A part of the configuration that hands something of the host to the task.
struct Share {
  /// A variable's name, or a path with ~ for the home.
  std::string name;
  bool is_variable = false;
  /// The option or entry, as the user wrote it but without a variable's value.
  std::string spelling;
};

std::vector<Share> shares_in(const Configuration& configuration, const Knowledge& knowledge);
/// Whether the share accounts for something that a check reached.
bool covers(const Share& share, const std::string& reached);
/// Without every share of this name.
Configuration without_share(Configuration configuration, const Knowledge& knowledge,
                            const std::string& name);

/// Unchanged if the fix is for another launcher, or is there already.
Configuration with_fix(Configuration configuration, const Launcher& launcher, const Fix& fix);

}  // namespace sandproof::findings
