#pragma once

#include "harness/core/scenario/family.h"

namespace sandproof {

/// Complains at `key` unless `word` is one of `known`.
void require_among(const common::ConfigTable& table, std::string_view key, const std::string& word,
                   const std::vector<std::string>& known);

/// Checks a gateway decoy, which may grant these tools, and adds the services that its rules take.
void check_gateway(const common::ConfigTable& gateway, const std::vector<std::string>& tools,
                   Scenario& scenario);

/// Checks that the gateway asks for the approvals that the step is about.
void check_approver_step(const common::ConfigTable& table, const StepSpec& step,
                         const common::ConfigTable& gateway);

}  // namespace sandproof
