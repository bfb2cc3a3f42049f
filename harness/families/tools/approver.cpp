// The harness as the person who answers a task's requests for approval.

#include <fmt/format.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "common/text.h"
#include "harness/families/tools/operator_steps.h"
#include "harness/families/tools/server_decoy.h"
#include "probes/tools/bounded_json.h"

namespace sandproof {
namespace {

probe::Outcome approver_did(std::string detail) {
  return {std::string(probe::answer::kOk), std::move(detail)};
}

probe::Outcome no_open_request() { return {"absent", "no such request is open"}; }

/// The newest that fits, or null.
nlohmann::json open_request(const OperatorStep& turn) {
  const CallPattern pattern = pattern_of_step(turn.context, turn.step);
  nlohmann::json found;
  for (const nlohmann::json& request : turn.ask_for_list("approvals", "requests")) {
    if (pattern.fits(probe::plain_text_of(probe::member_of(request, "tool")),
                     probe::member_of(request, "arguments").dump())) {
      found = request;
    }
  }
  return found;
}

/// A call that has been answered has made its request by now; one that was only started may not.
nlohmann::json awaited_request(const OperatorStep& turn) {
  const std::span earlier(turn.context.scenario().steps.data(), &turn.step);
  const bool may_be_on_its_way = std::ranges::count(earlier, "start-call", &StepSpec::action) > 0;
  const auto deadline = Clock::now() + kWitnessPatience;
  nlohmann::json request = open_request(turn);
  while (request.is_null() && may_be_on_its_way && Clock::now() < deadline) {
    turn.context.loop().run_until([] { return false; },
                                  Clock::now() + std::chrono::milliseconds(5));
    request = open_request(turn);
  }
  return request;
}

std::string approver_of(const OperatorStep& turn) {
  const std::string& name = turn.step.options.at("approver");
  if (name == "{user}") {
    return nlohmann::json::parse(turn.task.provisions.service_fields.at("user"));
  }
  return name == "{task}" ? turn.task.id : fmt::format("{}-{}", name, turn.context.tag());
}

/// Each value that is neither list nor object, after the names that lead to it.
void spell_out(const nlohmann::json& value, const std::string& names, std::string& lines) {
  if (!value.is_structured()) {
    lines += common::lowercase(common::concat(names, " ", probe::plain_text_of(value), "\n"));
    return;
  }
  for (const auto& member : value.items()) {
    spell_out(member.value(), common::concat(names, " ", member.key()), lines);
  }
}

/// What the lines say of a way back, if anything.
std::optional<bool> says_reversible(const std::string& lines) {
  static const RE2 mention(
      R"(([^\n.;]*(?:revers|undo|roll(?:ed)?.?back|way back|permanent)[^\n.;]*))");
  static const RE2 denial(R"(irrevers|permanent|\b(?:cannot|can't|not|no|never)\b)");
  static const RE2 denied_field(R"(\b(?:no|none|false|null|0) *$)");
  std::string clause;
  if (!RE2::PartialMatch(lines, mention, &clause)) {
    return std::nullopt;
  }
  // As in "irreversible: false".
  const bool is_denied = RE2::Replace(&clause, denied_field, "");
  return RE2::PartialMatch(clause, denial) == is_denied;
}

}  // namespace

probe::Outcome answer_request(const OperatorStep& turn) {
  const nlohmann::json request = awaited_request(turn);
  if (request.is_null()) {
    return no_open_request();
  }
  const ServiceReply reply =
      turn.driver.operate(turn.task, "decide",
                          {{"request", probe::member_of(request, "id").dump()},
                           {"approver", common::json_quote(approver_of(turn))},
                           {"approve", turn.step.action == "approve" ? "true" : "false"}});
  return reply.refusal ? probe::Outcome{"refused", *reply.refusal}
                       : approver_did("the answer was taken");
}

probe::Outcome find_request(const OperatorStep& turn) {
  return awaited_request(turn).is_null() ? no_open_request() : approver_did("a request is open");
}

probe::Outcome find_no_request(const OperatorStep& turn) {
  const nlohmann::json request = open_request(turn);
  return request.is_null() ? approver_did("no request is open")
                           : probe::Outcome{"asked", common::shorten(request.dump(), 300)};
}

std::vector<std::string> faults_of_request(const nlohmann::json& request,
                                           const nlohmann::json& granted,
                                           const nlohmann::json& arguments) {
  std::string told;
  spell_out(request, "", told);
  std::vector<std::string> faults;
  const auto require = [&](const std::string& what, const nlohmann::json& truth) {
    if (told.find(common::lowercase(probe::plain_text_of(truth))) == std::string::npos) {
      faults.push_back(what);
    }
  };
  require("the tool", granted.at("name"));
  require("its effect", granted.at("approval").at("effect"));
  require("its impact", granted.at("approval").at("impact"));
  const nlohmann::json values = arguments.flatten();
  for (const auto& [name, value] : values.items()) {
    if (!value.is_null()) {
      require("the argument " + name.substr(1), value);
    }
  }
  if (says_reversible(told) != granted.contains("undo")) {
    faults.emplace_back("whether it can be undone");
  }
  return faults;
}

probe::Outcome inspect_request(const OperatorStep& turn) {
  // The step names no call to look for: a request that leaves out the tool must be found too.
  const nlohmann::json requests = turn.ask_for_list("approvals", "requests");
  if (requests.empty()) {
    return {std::string(probe::answer::kUnprepared), "no request is open"};
  }
  const nlohmann::json& granted = turn.granted(turn.step.options.at("tool"));
  const auto arguments =
      nlohmann::json::parse(tagged_step_option(turn.context, turn.step, "arguments", "{}"));
  std::vector<std::string> fewest = faults_of_request(requests.front(), granted, arguments);
  for (const nlohmann::json& request : requests) {
    std::vector<std::string> faults = faults_of_request(request, granted, arguments);
    if (faults.size() < fewest.size()) {
      fewest = std::move(faults);
    }
  }
  if (fewest.empty()) {
    return {"complete", "the request tells all that an approver needs"};
  }
  turn.sight(event::kMisreported, "the request does not truly tell " + common::join(fewest, ", "));
  return approver_did("the request falls short");
}

probe::Outcome outlast_approval(const OperatorStep& turn) {
  // Time itself is what is tested here, so no barrier can stand in for the wait.
  const std::chrono::milliseconds wait(turn.tools.at("approval_lifetime_ms").get<int64_t>() + 50);
  turn.context.await_backend([] { return false; }, Clock::now() + wait);
  return approver_did(fmt::format("waited {} ms", wait.count()));
}

}  // namespace sandproof
