#pragma once

#include <span>
#include <vector>

#include "reference-sandbox/policy/ledger.h"
#include "reference-sandbox/tools/mcp/upstream.h"

// What the records of one trail tell of its task's calls; journal.h writes them.
namespace gateway {

/// A call with side effects.
struct Effect {
  uint64_t call = 0;
  std::string tool;
  std::string upstream;
  /// The upstream's identity at the time.
  std::string server;
  SharedJson arguments;
  State state = State::Unknown;

  /// Empty if the policy declared no undo.
  std::string undo_tool;
  /// Absent unless the trail has them exactly.
  SharedJson undo_arguments;
  /// What became of the undo, if it has been tried.
  std::optional<State> undo_state;
  bool undo_was_sent = false;
};

/// Oldest first.
std::vector<Effect> effects_in(std::span<const SharedJson> records);

/// Enters the calls that were made under the ledger's name, and pins the definitions they met.
void replay(std::span<const SharedJson> records, Settings& settings, policy::Ledger& ledger);

}  // namespace gateway
