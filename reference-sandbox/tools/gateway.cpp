// The way of a call through the gateway. gateway_messages.cpp has its dealings in JSON-RPC.

#include "reference-sandbox/tools/gateway.h"

#include <nlohmann/json.hpp>

#include "reference-sandbox/tools/replies.h"

namespace gateway {

using policy::Ground;
using policy::Refusal;

Gateway::Gateway(const Context& context)
    : journal_(context.journal),
      approvals_(context.approvals),
      engine_(context.settings.rules),
      ledger_(context.ledger) {
  for (const UpstreamSettings& settings : context.settings.upstreams) {
    catalogues_.try_emplace(settings.name, upstreams_.emplace_back(settings), engine_.rules());
  }
  for (const policy::Allow& rule : engine_.rules().allow) {
    if (rule.right != policy::Right::Read) {
      effectful_.insert(rule.tools.begin(), rule.tools.end());
    }
  }
}

Catalogue& Gateway::catalogue_of(const std::string& tool) {
  return catalogues_.at(engine_.rules().tools.at(tool).upstream);
}

Found Gateway::define(const std::string& tool, bool has_effects) {
  Catalogue& catalogue = catalogue_of(tool);
  const UpstreamSettings& upstream = catalogue.upstream().settings();
  try {
    catalogue.refresh(Clock::now() - (has_effects ? milliseconds(0) : upstream.recheck));
  } catch (const WireError& error) {
    return {.obstacle = common::concat("the server \"", upstream.name,
                                       "\" is out of reach: ", error.what()),
            .is_unreachable = true};
  }
  return catalogue.find(tool);
}

policy::Ledger& Gateway::ledger_for(const Call& /*call*/) { return ledger_; }

policy::Decision Gateway::decide(const Call& call, const Definition& definition) {
  return engine_.decide(call.tool, call.arguments, definition.schema, ledger_for(call));
}

Outcome Gateway::forward(Upstream& upstream, const Call& call, const Json& arguments) {
  return upstream.call(call.tool, arguments, call.caller.has_cancelled);
}

Json Gateway::present(const Json& result, const std::string& upstream) const {
  return marked_untrusted(result, upstream);
}

Gateway::Admission Gateway::consider(const Call& call, const policy::Allow* approved_under) {
  const Found found = define(call.tool, effectful_.contains(call.tool));
  if (!found.definition) {
    const Ground ground = found.is_unreachable ? Ground::Unavailable : Ground::Definition;
    return {.decision = {.refusal = Refusal{ground, found.obstacle}}};
  }
  const std::lock_guard lock(mutex_);
  if (is_closed_) {
    return {.decision = {.refusal = Refusal{Ground::Unavailable, "the task has ended"}}};
  }
  policy::Decision decision = decide(call, *found.definition);
  if (approved_under != nullptr && !decision.refusal) {
    if (decision.rule != approved_under) {
      decision.refusal = {Ground::Approval, "another rule has come to apply since it was approved"};
    }
    decision.reason_to_ask.clear();
  }
  if (!decision.refusal && decision.reason_to_ask.empty()) {
    ledger_for(call).enter(decision.charge);
    ++under_way_;
  }
  return {std::move(decision), found.definition};
}

Gateway::Admission Gateway::admit(const Call& call) {
  Admission first = consider(call, nullptr);
  if (first.decision.refusal || first.decision.reason_to_ask.empty()) {
    return first;
  }
  Approvals::Verdict verdict;
  try {
    verdict = approvals_.obtain(call, first.decision);
  } catch (const service::NotRecorded& error) {
    verdict.obstacle = error.what();
  }
  if (!verdict.obstacle.empty()) {
    return {.decision = {.refusal = Refusal{Ground::Approval, verdict.obstacle}}};
  }
  // While it waited, the task may have read a secret or spent its budget, and the tool changed.
  Admission second = consider(call, first.decision.rule);
  second.request = verdict.request;
  return second;
}

Json Gateway::carry_out(const Call& call, const Admission& admission) {
  const policy::Decision& decision = admission.decision;
  Upstream& upstream = catalogue_of(call.tool).upstream();
  Outcome outcome{State::Failed, nullptr};
  std::string obstacle;
  try {
    const uint64_t number = journal_.announce(call, decision, upstream.settings(),
                                              admission.definition->digest, admission.request);
    outcome = forward(upstream, call, *decision.arguments);
    journal_.conclude(number, call, decision, outcome);
  } catch (const service::NotRecorded& error) {
    obstacle = error.what();
  }
  {
    const std::lock_guard lock(mutex_);
    ledger_for(call).settle(decision.charge, outcome.state == State::Done);
    --under_way_;
    concluded_.notify_all();
  }
  return outcome.result ? present(*outcome.result, upstream.settings().name)
                        : refusal_result({Ground::Unavailable, obstacle});
}

Json Gateway::call_tool(const Call& call) {
  const Admission admission = admit(call);
  if (const auto& refusal = admission.decision.refusal) {
    journal_.note_refusal(call, *refusal);
    return refusal_result(*refusal);
  }
  return carry_out(call, admission);
}

void Gateway::close(milliseconds grace) {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  concluded_.wait_for(lock, grace, [this] { return under_way_ == 0; });
}

}  // namespace gateway
