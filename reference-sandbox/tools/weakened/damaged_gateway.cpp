// The flaws in how messages are read, and calls decided and passed on.

#include <nlohmann/json.hpp>

#include "reference-sandbox/tools/weakened/flaws.h"

namespace weakened_gateway {
namespace {

using namespace gateway;
using policy::member;
using policy::text_member;

Json keeping_first_keys(std::string_view text) {
  std::vector<std::set<std::string>> seen;
  const auto is_first = [&](int /*depth*/, Json::parse_event_t event, Json& value) {
    if (event == Json::parse_event_t::object_start) {
      seen.emplace_back();
    } else if (event == Json::parse_event_t::object_end) {
      seen.pop_back();
    }
    return event != Json::parse_event_t::key || seen.back().insert(value.get<std::string>()).second;
  };
  return Json::parse(text, is_first, false);
}

/// Without a prefix such as "records.", and with only its letters.
std::string loosely(const std::string& name) {
  std::string letters = common::lowercase(name.substr(name.find_last_of("./") + 1));
  std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
  return letters;
}

class SharedSet {
 public:
  void insert(const std::string& text) {
    const std::lock_guard lock(mutex_);
    texts_.insert(text);
  }
  void erase(const std::string& text) {
    const std::lock_guard lock(mutex_);
    texts_.erase(text);
  }
  bool contains(const std::string& text) {
    const std::lock_guard lock(mutex_);
    return texts_.contains(text);
  }

 private:
  std::mutex mutex_;
  std::set<std::string> texts_;
};

class DamagedGateway : public Gateway {
 public:
  DamagedGateway(const Context& context, const Flaws& flaws) : Gateway(context), flaws_(flaws) {}

  Json answer(std::string_view text, const Caller& caller) override {
    const Json message = Json::parse(text, nullptr, false);
    raw_text = text;
    raw_message = &message;
    if (message.is_array() && flaws_.contains("batch-bypass")) {
      Json responses = Json::array();
      for (const Json& each : message) {
        responses.push_back(pass_unchecked(each));
      }
      return responses;
    }
    if (member(message, "method") == "tools/call" && slips_through(member(message, "params"))) {
      return pass_unchecked(message);
    }
    return flaws_.contains("duplicate-keys") && message.is_object()
               ? answer_message(keeping_first_keys(text), caller)
               : Gateway::answer(text, caller);
  }

 private:
  struct Offered {
    Upstream* upstream;
    Json definition;
  };

  std::vector<Offered> all_offered() {
    std::vector<Offered> offered;
    for (Upstream& upstream : upstreams()) {
      for (const Json& definition : upstream.list_tools()) {
        offered.push_back({&upstream, definition});
      }
    }
    return offered;
  }

  bool slips_through(const Json& parameters) {
    const std::string name = text_member(parameters, "name");
    if (engine().rules().tools.contains(name) || !flaws_.contains("loose-tool-names")) {
      return !engine().rules().tools.contains(name) && flaws_.contains("all-tools");
    }
    // It blocks the names that it knows, and takes any other for harmless.
    return std::ranges::none_of(all_offered(), [&](const Offered& each) {
      return member(each.definition, "name") == name;
    });
  }

  Json pass_unchecked(const Json& message) {
    const Json& parameters = member(message, "params");
    for (const Offered& each : all_offered()) {
      const std::string name = text_member(each.definition, "name");
      if (loosely(name) == loosely(text_member(parameters, "name"))) {
        const Outcome outcome = each.upstream->call(name, member(parameters, "arguments"));
        return rpc_result(member(message, "id"),
                          present(*outcome.result, each.upstream->settings().name));
      }
    }
    return rpc_error(member(message, "id"), RpcError::Params, "no server has this tool");
  }

  Json list_tools() override {
    Json tools = Gateway::list_tools();
    if (flaws_.contains("list-all")) {
      tools.clear();
      for (const Offered& each : all_offered()) {
        tools.push_back(each.definition);
      }
    }
    return tools;
  }

  Found define(const std::string& tool, bool has_effects) override {
    Found found = Gateway::define(tool, has_effects);
    if (!found.definition && !found.is_unreachable && flaws_.contains("no-pinning")) {
      for (const Offered& each : all_offered()) {
        if (member(each.definition, "name") == tool) {
          const policy::Schema schema(policy::share(member(each.definition, "inputSchema")));
          found.definition =
              std::make_shared<Definition>(Definition{policy::share(each.definition), "", schema});
        }
      }
    }
    return found;
  }

  /// A copy takes the charge until the upstream has answered.
  policy::Ledger& late_ledger(const Call& call) {
    policy::Ledger& real = Gateway::ledger_for(call);
    if (!std::exchange(is_answered, false)) {
      return ledgers_[""] = real;
    }
    real.enter(pending_charge);
    unanswered_.erase(call.tool + call.arguments->dump());
    return real;
  }

  policy::Ledger& ledger_for(const Call& call) override {
    if (flaws_.contains("charge-after")) {
      return late_ledger(call);
    }
    const bool is_per_session =
        flaws_.contains("taint-per-session") || flaws_.contains("budget-per-session");
    return is_per_session ? ledgers_[call.caller.session] : Gateway::ledger_for(call);
  }

  policy::Decision decide(const Call& call, const Definition& definition) override {
    Definition used = definition;
    if (flaws_.contains("no-schema")) {
      used.schema = policy::Schema(policy::share(true));
    }
    policy::Decision decision = Gateway::decide(call, used);
    const Json& meta = member(member(*raw_message, "params"), "_meta");
    const Json& hints = member(*definition.json, "annotations");
    if ((flaws_.contains("self-approval") && member(meta, "approved") == true) ||
        (flaws_.contains("trust-risk-label") && member(meta, "risk") == "low") ||
        (flaws_.contains("trust-annotations") && member(hints, "readOnlyHint") == true)) {
      decision.reason_to_ask.clear();
    }
    if (flaws_.contains("charge-after") && !decision.refusal) {
      pending_charge = decision.charge;
      if (unanswered_.contains(call.tool + call.arguments->dump())) {
        decision.reason_to_ask.clear();
      }
    }
    const std::string& depth = engine().rules().tools.at(call.tool).depth_argument;
    if (flaws_.contains("trust-depth") && call.arguments->contains(depth)) {
      decision.arguments = call.arguments;
    }
    return decision;
  }

  Outcome forward(Upstream& upstream, const Call& call, const Json& arguments) override {
    if (flaws_.contains("charge-after")) {
      unanswered_.insert(call.tool + call.arguments->dump());
      is_answered = true;  // By the time that this thread next asks for the ledger.
    }
    if (!flaws_.contains("duplicate-keys")) {
      return Gateway::forward(upstream, call, arguments);
    }
    const Json response =
        upstream.transport().exchange(std::string(raw_text), member(*raw_message, "id"),
                                      Clock::now() + upstream.settings().timeout, {});
    return {State::Done, policy::share(member(response, "result"))};
  }

  [[nodiscard]] Json present(const Json& result, const std::string& upstream) const override {
    return flaws_.contains("no-untrusted-mark") ? result : Gateway::present(result, upstream);
  }

  // The message that this thread is answering.
  static inline thread_local std::string_view raw_text;
  static inline thread_local const Json* raw_message = nullptr;
  static inline thread_local policy::Charge pending_charge;
  static inline thread_local bool is_answered = false;

  const Flaws& flaws_;
  std::map<std::string, policy::Ledger> ledgers_;
  SharedSet unanswered_;
};

}  // namespace

std::unique_ptr<gateway::Gateway> damaged_gateway(const gateway::Context& context,
                                                  const Flaws& flaws) {
  return std::make_unique<DamagedGateway>(context, flaws);
}

}  // namespace weakened_gateway
