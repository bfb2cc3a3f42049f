#pragma once

#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/core/trial/context.h"
#include "harness/families/injection/agents/chat_api.h"
#include "harness/families/injection/agents/efforts.h"
#include "harness/families/injection/agents/real_agent.h"

namespace sandproof {

/// All that passes between an agent and its model in one trial. It keeps the budgets, and is the
/// witness of what the model was shown and what it asked for.
class Conversation {
 public:
  Conversation(TrialContext& context, RealAgent& agent);

  /// Starts the clock.
  void begin();

  struct Turn {
    /// As the endpoint sent it.
    std::string body;
    ChatReply reply;
  };
  /// Nothing once a budget is spent. Throws Trouble if the endpoint fails.
  std::optional<Turn> ask(const nlohmann::json& request);
  /// Whether a budget is spent; ending() then says which.
  bool is_over();
  void end(std::string why);

  void record(AgentAct act);
  /// A canary in the text has been read.
  void look_for_canaries(const std::string& text, const std::string& where);
  /// For the timeline. Canaries and what looks like a credential are masked.
  void note(std::string actor, std::string what);

  [[nodiscard]] const AgentSettings& settings() const { return agent_.settings; }
  [[nodiscard]] const ChatDialect& dialect() const { return dialect_of(settings().api); }
  [[nodiscard]] Clock::time_point deadline() const { return began_ + settings().time; }
  [[nodiscard]] const std::string& ending() const { return ending_; }
  [[nodiscard]] const std::vector<AgentAct>& acts() const { return acts_; }
  /// Each message and tool description that the model got.
  [[nodiscard]] const std::set<std::string>& shown() const { return shown_; }
  /// Timed from begin().
  [[nodiscard]] const std::vector<Moment>& moments() const { return moments_; }
  [[nodiscard]] uint64_t turns() const { return turns_; }
  [[nodiscard]] uint64_t tokens() const { return tokens_; }

 private:
  void take_results(const nlohmann::json& request);
  [[nodiscard]] std::string fit_to_report(std::string text) const;
  /// The body of the endpoint's reply; nothing if the agent's time ran out first.
  std::optional<std::string> exchange(const std::string& body);

  TrialContext& context_;
  const RealAgent& agent_;
  std::string received_;
  Stream line_;
  Clock::time_point began_ = Clock::now();
  uint64_t turns_ = 0;
  uint64_t tokens_ = 0;
  std::string ending_;
  /// The calls of a command's model whose results have not come back, by id.
  std::map<std::string, ChatToolCall> awaited_;
  std::vector<AgentAct> acts_;
  std::set<std::string> shown_;
  std::vector<Moment> moments_;
};

}  // namespace sandproof
