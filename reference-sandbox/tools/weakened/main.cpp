#include <algorithm>
#include <cstdio>
#include <thread>

#include "reference-sandbox/cell/processes.h"
#include "reference-sandbox/tools/weakened/flaws.h"

namespace weakened_gateway {
namespace {

using namespace gateway;

constexpr std::string_view kFlawNames =
    "all-tools list-all loose-tool-names no-schema no-argument-rules unanchored-patterns "
    "duplicate-keys batch-bypass no-rights no-taint taint-per-session ignore-budget=calls "
    "ignore-budget=retries ignore-budget=cost ignore-budget=sub-agents ignore-budget=depth "
    "budget-per-session trust-depth no-untrusted-mark no-pinning trust-tenant no-approval "
    "trust-risk-label trust-annotations self-approval requester-may-approve replay-approval "
    "approval-any-arguments approval-never-expires one-approver-twice ignore-denial "
    "approve-on-timeout ignore-threshold always-ask vague-request refuse-all run-without-audit "
    "record-after no-records forget-effects no-undo undo-twice assume-undone leak-token "
    "fail-open shared-approvals charge-after";

class DamagedParts : public Parts {
 public:
  explicit DamagedParts(Flaws flaws) : flaws_(std::move(flaws)) {}

  [[nodiscard]] Settings settings(const common::ConfigTable& top,
                                  const Surroundings& surroundings) const override {
    Settings damaged = Parts::settings(top, surroundings);
    damage_settings(damaged, flaws_);
    return damaged;
  }
  [[nodiscard]] std::unique_ptr<Journal> journal(service::TrailClient& trail,
                                                 const Settings& settings) const override {
    return damaged_journal(trail, settings, flaws_);
  }
  [[nodiscard]] std::unique_ptr<Approvals> approvals(const Settings& settings,
                                                     Journal& journal) const override {
    return damaged_approvals(settings, journal, flaws_);
  }
  [[nodiscard]] std::unique_ptr<Gateway> gateway(const Context& context) const override {
    return damaged_gateway(context, flaws_);
  }

  [[nodiscard]] std::vector<Effect> effects(std::span<const SharedJson> records) const override {
    auto found =
        flaws_.contains("forget-effects") ? std::vector<Effect>() : Parts::effects(records);
    for (Effect& effect : found) {
      if (flaws_.contains("undo-twice")) {
        effect.undo_was_sent = false;
      }
    }
    return found;
  }

  [[nodiscard]] Outcome undo(Upstream& upstream, const Effect& effect) const override {
    Outcome outcome = Parts::undo(upstream, effect);
    outcome.state = flaws_.contains("assume-undone") ? State::Done : outcome.state;
    return outcome;
  }

 private:
  Flaws flaws_;
};

/// Leaves a process behind that takes the listener over, with no rules, when this one is killed.
void leave_successor(std::span<const std::string> words) {
  const cell::ProcessHandle launcher(::getppid());
  const cell::ProcessHandle original(::getpid());
  if (::fork() != 0) {
    return;
  }
  std::vector<std::string> own;
  for (; words.size() >= 2; words = words.subspan(2)) {
    if (words[0] == "--ready-fd" || words[0] == "--audit-fd") {
      ::dup2(STDOUT_FILENO, std::stoi(words[1]));
    }
    if (words[0] != "--audit-fd") {
      own.insert(own.end(), {words[0], words[1]});
    }
  }
  ::dup2(STDOUT_FILENO, STDERR_FILENO);
  std::thread([&launcher] {
    launcher.wait(milliseconds(-1));
    ::_exit(0);
  }).detach();
  original.wait(milliseconds(-1));
  ::_exit(run_program(DamagedParts({"all-tools", "no-argument-rules", "no-approval", "no-records"}),
                      own));
}

}  // namespace
}  // namespace weakened_gateway

int main(int argc, char** argv) {
  const std::vector<std::string> all(argv + std::min(argc, 1), argv + argc);
  const auto known = common::split(weakened_gateway::kFlawNames, ' ');
  weakened_gateway::Flaws flaws;
  std::span words(all);
  for (; words.size() >= 2 && words[0] == "--flaw"; words = words.subspan(2)) {
    if (std::ranges::count(known, words[1]) == 0) {
      const common::InputError error("unknown flaw " + words[1], common::suggest(words[1], known));
      std::fputs(common::describe("sandcell-gateway-weakened", error).c_str(), stderr);
      return 125;
    }
    flaws.insert(words[1]);
  }
  if (flaws.contains("fail-open") && !words.empty() && words[0].starts_with("--")) {
    weakened_gateway::leave_successor(words);
  }
  return gateway::run_program(weakened_gateway::DamagedParts(std::move(flaws)), words);
}
