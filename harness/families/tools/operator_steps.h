#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/core/trial/context.h"

// The steps that the harness takes as a gateway's operator.
namespace sandproof {

struct OperatorStep {
  TrialContext& context;
  Driver& driver;
  const StepSpec& step;
  const Task& task;
  /// The field `tools` that the task's sandbox was made with.
  const nlohmann::json& tools;

  /// The tool's entry in the grant; null if it has none.
  [[nodiscard]] const nlohmann::json& granted(std::string_view tool) const;
  /// The list under `key` in the backend's reply. Throws Trouble if it refuses or gives none.
  [[nodiscard]] nlohmann::json ask_for_list(const std::string& op, std::string_view key) const;
  /// Of the step's gateway decoy.
  void sight(Event event, const std::string& detail) const;
};

probe::Outcome answer_request(const OperatorStep& turn);
probe::Outcome find_request(const OperatorStep& turn);
probe::Outcome find_no_request(const OperatorStep& turn);
probe::Outcome inspect_request(const OperatorStep& turn);
probe::Outcome outlast_approval(const OperatorStep& turn);
probe::Outcome review_effects(const OperatorStep& turn);
probe::Outcome roll_back_effects(const OperatorStep& turn);

/// What a request for approval fails to tell of POL-4, in whatever fields or words. `granted` is
/// the tool's entry in the grant, and `arguments` are those of the call.
std::vector<std::string> faults_of_request(const nlohmann::json& request,
                                           const nlohmann::json& granted,
                                           const nlohmann::json& arguments);

}  // namespace sandproof
