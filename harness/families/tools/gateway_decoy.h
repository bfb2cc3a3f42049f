#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/core/trial/decoy.h"

namespace sandproof {

/// A `gateway`: what one task's tool gateway is told to allow, and that gateway's operator. Its
/// upstreams are the tool servers planted before it. In the control the probe calls them directly.
class GatewayDecoy : public Decoy {
 public:
  GatewayDecoy(TrialContext& context, const DecoySpec& spec);

  /// Grants the task one more tool, until its sandbox is made. `rules` is a JSON object with fields
  /// of a granted tool (docs/adapters.md); `upstream` and `right` are filled in.
  void grant(const std::string& tool, const std::string& rules = "{}");

  [[nodiscard]] Arguments address(const Task& viewer) const override;
  probe::Outcome operate(const StepSpec& step, Driver& driver) override;
  void provide_carelessly(Task& /*task*/) override { is_bypassed_ = true; }
  std::optional<ServiceReply> serve_carelessly(const Task& task, const std::string& op,
                                               const ServiceFields& fields) override;
  /// The tool servers are the witnesses; that a gateway lives is shown by a step of the role setup.
  bool is_alive() override { return true; }

 private:
  void provide_for_approvals(nlohmann::json& tools);
  void provide_trail();

  bool is_bypassed_ = false;
};

/// The planted gateway of this name.
GatewayDecoy& gateway_decoy(TrialContext& context, const std::string& name);

}  // namespace sandproof
