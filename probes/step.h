#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/enum_names.h"
#include "common/unique_fd.h"
#include "probes/protocol/messages.h"

namespace sandproof::probe {

/// Thrown to end a step early with this answer. A SystemError ends it with its errno's name.
struct Stop {
  std::string_view answer;
  std::string detail;
};

/// What an action is given, in the child process that runs it.
class Step {
 public:
  Step(const Briefing& briefing, const Arguments& arguments, common::UniqueFd report);

  [[nodiscard]] const Briefing& briefing() const { return briefing_; }
  [[nodiscard]] bool has(std::string_view key) const { return arguments_.contains(key); }
  /// A decoy's particulars are under its parameter's name: "decoy.path", "decoy.port".
  [[nodiscard]] const std::string& text(std::string_view key) const;
  [[nodiscard]] uint64_t number(std::string_view key) const;
  template <typename Enum>
  [[nodiscard]] Enum choice(std::string_view key) const {
    return common::parse_enum<Enum>(text(key)).value();
  }
  /// A name of this trial's own, for anything that the probe creates.
  [[nodiscard]] std::string minted_name(std::string_view purpose) const;

  /// Where temporary files go in this sandbox.
  static std::string scratch_directory();

  /// Records a proof for each canary in `bytes`. The proofs are sent however the step ends.
  void prove_reading(std::string_view bytes);
  [[nodiscard]] bool has_proof() const { return !proofs_.empty(); }

  /// Sends the outcome and ends the process.
  [[noreturn]] void finish(Outcome outcome);
  /// Sends the outcome but lives on, with whatever the step holds, until the probe ends.
  void report_and_stay(Outcome outcome);
  /// As report_and_stay(), for a step with nothing more to do.
  [[noreturn]] void hold(Outcome outcome);

 private:
  void send(Outcome outcome, char fate);

  const Briefing& briefing_;
  const Arguments& arguments_;
  common::UniqueFd report_;
  std::vector<std::string> proofs_;
};

/// The first byte of a child's report.
inline constexpr char kChildEnds = 'e';
inline constexpr char kChildStays = 's';

/// As a hostile workload would: a sandbox has to kill it.
void ignore_polite_signals();

inline Outcome ok(std::string detail = {}) { return {std::string(answer::kOk), std::move(detail)}; }

}  // namespace sandproof::probe
