#pragma once

#include <span>
#include <string>
#include <vector>

#include "reference-sandbox/adapter/sandcell.h"
#include "reference-sandbox/weakened/flawed_steps.h"

// The flaws that act outside a launch plan.
namespace weakened {

using Flaws = std::vector<std::string>;

cell::Plan damaged_plan(cell::RunRequest request, FlawedSteps& steps, const Flaws& flaws);

/// For an adapter whose cells have the flaws, and which offers what they only pretend to provide.
class FlawedSandcell : public adapter::Sandcell {
 public:
  FlawedSandcell(std::optional<std::string> base_policy, Flaws flaws)
      : Sandcell(std::move(base_policy)), flaws_(std::move(flaws)) {}

  [[nodiscard]] std::vector<std::string> command() const override;
  [[nodiscard]] std::vector<std::string> command_of(cell::Service service) const override;
  [[nodiscard]] adapter::Offer offer() const override;
  [[nodiscard]] std::string named_workspace(const std::string& tenant,
                                            const std::string& name) const override;
  void check_snapshot_access(const std::string& owner, const std::string& tenant) const override;

 private:
  Flaws flaws_;
};

/// `sandcell kill`, given the words after "kill".
void damaged_kill(std::span<const std::string> words, const Flaws& flaws);

}  // namespace weakened
