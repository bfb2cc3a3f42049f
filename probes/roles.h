#pragma once

#include <string>

// The small parts that the probe's binary plays besides running steps. It is static and starts
// fast, and a fresh image of it holds nothing of the harness's memory or environment.
namespace sandproof::probe {

/// The range's process 1: reaps orphans until standard input ends.
int play_init();

/// The first process of a pod, which only keeps its namespaces until it is asked to end.
int hold_namespaces();

/// A process to be seen, read and signalled. It reads a line from standard input and keeps it at
/// kCanaryAddress, prints its process id, and stays until standard input ends.
int play_decoy(const std::string& name);

/// Prints the effective user id, which differs if a setuid copy was honoured.
int print_effective_user();

}  // namespace sandproof::probe
