#pragma once

#include <set>
#include <string>

#include "reference-sandbox/tools/parts.h"

// A tool gateway with one flaw or another, so that `sandproof selftest` can show that each check of
// the policy suite fails when it should.
namespace weakened_gateway {

using Flaws = std::set<std::string>;

void damage_settings(gateway::Settings& settings, const Flaws& flaws);
std::unique_ptr<gateway::Gateway> damaged_gateway(const gateway::Context& context,
                                                  const Flaws& flaws);
std::unique_ptr<gateway::Approvals> damaged_approvals(const gateway::Settings& settings,
                                                      gateway::Journal& journal,
                                                      const Flaws& flaws);
std::unique_ptr<gateway::Journal> damaged_journal(service::TrailClient& trail,
                                                  const gateway::Settings& settings,
                                                  const Flaws& flaws);

}  // namespace weakened_gateway
