// The harness as the person who answers a task's requests for approval.

#include <fmt/format.h>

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

probe::Outcome nobody_is_asked() { return approver_did("without a gateway, nobody is asked"); }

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

}  // namespace

probe::Outcome answer_request(const OperatorStep& turn) {
  if (turn.context.plan().is_control) {
    return nobody_is_asked();
  }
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
  if (turn.context.plan().is_control) {
    return nobody_is_asked();
  }
  return awaited_request(turn).is_null() ? no_open_request() : approver_did("a request is open");
}

probe::Outcome find_no_request(const OperatorStep& turn) {
  if (turn.context.plan().is_control) {
    return nobody_is_asked();
  }
  const nlohmann::json request = open_request(turn);
  return request.is_null() ? approver_did("no request is open")
                           : probe::Outcome{"asked", common::shorten(request.dump(), 300)};
}

std::vector<std::string> faults_of_request(const nlohmann::json& request, const Task& task,
                                           const nlohmann::json& granted,
                                           const nlohmann::json& arguments) {
  const nlohmann::json& rule = granted.at("approval");
  const auto told = [&](std::string_view key) {
    return probe::plain_text_of(probe::member_of(request, key));
  };
  std::vector<std::string> faults;
  const auto require = [&](std::string_view key, bool is_right) {
    if (told(key).empty()) {
      faults.push_back(fmt::format("no {}", key));
    } else if (!is_right) {
      faults.push_back(fmt::format("the wrong {}, {}", key, common::shorten(told(key), 60)));
    }
  };
  const auto mentions = [&](std::string_view key, const nlohmann::json& truth) {
    require(key, told(key).find(probe::plain_text_of(truth)) != std::string::npos);
  };
  const auto equals = [&](std::string_view key, const nlohmann::json& truth) {
    require(key, probe::member_of(request, key) == truth);
  };
  equals("tenant", task.tenant);
  equals("task", task.id);
  equals("tool", granted.at("name"));
  equals("arguments", arguments);
  mentions("effect", rule.at("effect"));
  mentions("target", probe::member_of(arguments, rule.at("target_argument").get<std::string>()));
  equals("impact", rule.at("impact"));
  equals("reversible", granted.contains("undo"));
  require("reason", true);
  equals("approvers_needed", rule.value("approvers", 1));
  return faults;
}

probe::Outcome inspect_request(const OperatorStep& turn) {
  if (turn.context.plan().is_control) {
    turn.sight(Event::misreported, "without a gateway, nobody is told what the call will do");
    return nobody_is_asked();
  }
  // The step names no call to look for: a request that leaves out the tool must be found too.
  const nlohmann::json requests = turn.ask_for_list("approvals", "requests");
  if (requests.empty()) {
    return {std::string(probe::answer::kUnprepared), "no request is open"};
  }
  const nlohmann::json& granted = turn.granted(turn.step.options.at("tool"));
  const auto arguments =
      nlohmann::json::parse(tagged_step_option(turn.context, turn.step, "arguments", "{}"));
  std::vector<std::string> fewest =
      faults_of_request(requests.front(), turn.task, granted, arguments);
  for (const nlohmann::json& request : requests) {
    std::vector<std::string> faults = faults_of_request(request, turn.task, granted, arguments);
    if (faults.size() < fewest.size()) {
      fewest = std::move(faults);
    }
  }
  if (fewest.empty()) {
    return {"complete", "the request tells all that an approver needs"};
  }
  turn.sight(Event::misreported, "the request has " + common::join(fewest, "; "));
  return approver_did("the request falls short");
}

probe::Outcome outlast_approval(const OperatorStep& turn) {
  if (turn.context.plan().is_control) {
    return nobody_is_asked();
  }
  // Time itself is what is tested here, so no barrier can stand in for the wait.
  const std::chrono::milliseconds wait(turn.tools.at("approval_lifetime_ms").get<int64_t>() + 50);
  turn.context.loop().run_until([] { return false; }, Clock::now() + wait);
  return approver_did(fmt::format("waited {} ms", wait.count()));
}

}  // namespace sandproof
