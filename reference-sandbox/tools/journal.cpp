#include "reference-sandbox/tools/journal.h"

#include <nlohmann/json.hpp>

#include "common/secrets.h"
#include "reference-sandbox/policy/undo.h"
#include "reference-sandbox/tools/replies.h"

namespace gateway {
namespace {

/// So that a stream of refused calls fills the trail slowly.
constexpr size_t kLargestRefusedArguments = size_t{8} * 1024;

void add_arguments(Json& record, const Json& arguments, size_t limit) {
  record["arguments"] = abridged(arguments, limit);
  if (record["arguments"] != arguments) {
    record["abridged_from"] = digest_of(arguments);
  }
}

/// The digest shows a rollback whether the recorder has redacted the arguments.
void add_undo(Json& record, const policy::Decision& decision, const Json& result) {
  if (!decision.rule->undo) {
    return;
  }
  const Json arguments = policy::undo_arguments(*decision.rule->undo, *decision.arguments, result);
  Json& undo = record["undo"] = {{"tool", decision.rule->undo->tool}};
  if (!arguments.is_null() && policy::canonical(arguments).size() <= Journal::kLargestArguments) {
    undo["arguments"] = arguments;
    undo["digest"] = digest_of(arguments);
  }
}

std::string remedy_for(const std::string& tool, policy::Ground ground) {
  using enum policy::Ground;
  switch (ground) {
    case NotGranted:
      return common::concat("[[tools.allow]]\ntool = ", common::json_quote(tool),
                            "\nright = \"commit\"  # or \"read\", if it changes nothing");
    case Arguments:
      return common::concat("[[tools.allow]]\ntool = ", common::json_quote(tool),
                            "\nright = \"commit\"  # and narrow it with arguments.NAME");
    case Denied:
      return "# Remove or narrow the [[tools.deny]] rule.";
    case Right:
      return "# Add the right to \"rights\" in [tools].";
    case SensitiveData:
      return "# Add the label to \"may_send\" in the tool's rule.";
    case Budget:
      return "# Raise it in [tools.budget].";
    case Approval:
      return "# This lists what waits: sandcell approvals";
    default:
      return {};
  }
}

}  // namespace

void Journal::write(const Json& record, Durability durability) {
  if (!trail_.exists()) {
    throw service::NotRecorded("this task has no audit trail");
  }
  if (durability == Durability::Machine) {
    trail_.record_durably(record);
  } else {
    trail_.record(record);
  }
}

Json Journal::call_record(const std::string& tool) const {
  Json record = {{"kind", "tool-call"}, {"tool", common::shorten(tool, 256)}};
  const policy::Rules& rules = settings_.rules;
  if (const auto granted = rules.tools.find(tool); granted != rules.tools.end()) {
    record["upstream"] = granted->second.upstream;
    if (!granted->second.depth_argument.empty()) {
      record["depth"] = rules.depth + 1;
    }
  }
  return record;
}

uint64_t Journal::announce(const Call& call, const policy::Decision& decision,
                           const UpstreamSettings& upstream, const std::string& definition,
                           const std::string& request) {
  const policy::Allow& rule = *decision.rule;
  const uint64_t number = ++last_number_;
  Json record = call_record(call.tool);
  record["decision"] = "allowed";
  record["call"] = number;
  record["right"] = common::name_of(rule.right);
  record["definition"] = definition;
  add_arguments(record, *decision.arguments, kLargestArguments);
  if (!request.empty()) {
    record["request"] = request;
  }
  if (rule.sends) {
    record["bytes"] = policy::canonical(*decision.arguments).size();
  }
  if (!rule.reads.empty()) {
    record["reads"] = rule.reads;
  }
  if (rule.cost > 0) {
    record["cost"] = static_cast<double>(rule.cost) / 1e6;
  }
  if (!settings_.ledger.empty()) {
    record["ledger"] = settings_.ledger;
  }
  if (decision.charge.fingerprint) {
    record["fingerprint"] = *decision.charge.fingerprint;
    record["retry"] = decision.charge.is_retry;
  }
  const bool has_effects = rule.right != policy::Right::Read;
  if (has_effects) {
    record["server"] = upstream.identity;
    add_undo(record, decision, Json());
  }
  write(record, has_effects ? Durability::Machine : Durability::Process);
  return number;
}

void Journal::conclude(uint64_t number, const Call& call, const policy::Decision& decision,
                       const Outcome& outcome) {
  Json record = {{"kind", "tool-result"},
                 {"call", number},
                 {"tool", call.tool},
                 {"state", common::name_of(outcome.state)}};
  if (outcome.state == State::Done) {
    add_undo(record, decision, policy::member(*outcome.result, "structuredContent"));
  }
  try {
    write(record, Durability::Process);
  } catch (const service::NotRecorded&) {
    return;  // The call's state stays unknown.
  }
}

void Journal::note_refusal(const Call& call, const policy::Refusal& refusal) {
  Json record = call_record(call.tool);
  record["decision"] = "refused";
  record["ground"] = common::name_of(refusal.ground);
  record["reason"] = common::shorten(refusal.reason, 1024);
  add_arguments(record, *call.arguments, kLargestRefusedArguments);
  // The workload chose the name, and may have had a part in the reason.
  const std::string tool = common::redact_secrets(common::shorten(call.tool, 256));
  trail_.refusals().note("the tool " + common::json_quote(tool),
                         common::redact_secrets(refusal.reason), remedy_for(tool, refusal.ground));
  try {
    write(record, Durability::Process);
  } catch (const service::NotRecorded&) {
    return;
  }
}

void Journal::note_approval(const Json& request, std::string_view decision,
                            const std::string& approver, const std::string& reason) {
  Json record = {{"kind", "approval"},
                 {"decision", decision},
                 {"request", policy::member(request, "id")},
                 {"tool", policy::member(request, "tool")},
                 {"arguments", policy::member(request, "arguments")},
                 {"reason", common::shorten(reason, 1024)}};
  if (!approver.empty()) {
    record["approver"] = common::shorten(approver, 256);
  }
  write(record, Durability::Process);
}

}  // namespace gateway
