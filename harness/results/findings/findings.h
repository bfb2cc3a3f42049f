#pragma once

#include "harness/results/findings/configuration.h"
#include "harness/results/findings/knowledge.h"

namespace sandproof::findings {

/// The failed checks by cause, the worst first. docs/harden.md states the rules.
std::vector<Finding> group_failures(const Results& results, const Configuration& configuration,
                                    const Knowledge& knowledge);

/// The findings of a run's shards as those of the whole. Only the shards knew the backend's file.
std::vector<Finding> join_findings(const std::vector<Finding>& of_shards, const Results& whole);

/// Whether the results' findings name every failed check, and no other.
bool explain_all_failures(const Results& results);

}  // namespace sandproof::findings
