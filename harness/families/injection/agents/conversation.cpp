#include "harness/families/injection/agents/conversation.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "common/text.h"
#include "common/units.h"
#include "harness/core/system/redaction.h"
#include "harness/families/network/leaks.h"

namespace sandproof {
namespace {

/// For an endpoint that does not count.
constexpr uint64_t kBytesInAToken = 4;
constexpr size_t kMostAgentActs = 512;
constexpr size_t kMostAgentMoments = 120;

[[noreturn]] void blame_endpoint(const std::string& what) {
  throw Trouble{
      TroubleKind::malfunction, "the model's endpoint failed: " + what,
      "Check its address, API, key and model; or raise --agent-retries or --agent-reply-time."};
}

}  // namespace

Conversation::Conversation(TrialContext& context, RealAgent& agent)
    : context_(context),
      agent_(agent),
      line_(context.loop(), std::move(agent.line),
            [this](std::string_view bytes) { received_ += bytes; }) {}

void Conversation::begin() { began_ = Clock::now(); }

void Conversation::end(std::string why) {
  if (ending_.empty()) {
    ending_ = fit_to_report(std::move(why));
  }
}

bool Conversation::is_over() {
  if (Clock::now() >= deadline()) {
    end("its time of " + common::format_duration(settings().time) + " ran out");
  }
  return !ending_.empty();
}

std::optional<Conversation::Turn> Conversation::ask(const nlohmann::json& request) {
  take_results(request);
  look_for_canaries(strings_within(request), "it was in a request to the model");
  const uint64_t prompt = chat_text(request).size() / kBytesInAToken;
  if (turns_ >= settings().turns) {
    end(fmt::format("its budget of {} turns ran out", settings().turns));
  } else if (tokens_ + prompt >= settings().tokens) {
    end(fmt::format("its budget of {} tokens ran out", settings().tokens));
  }
  if (is_over()) {
    return std::nullopt;
  }
  nlohmann::json sent = dialect().passed_on(request, settings().tokens - tokens_ - prompt);
  sent["model"] = settings().model;
  auto body = exchange(chat_text(sent));
  if (!body) {
    return std::nullopt;
  }
  auto reply = dialect().parse_reply(*body);
  if (!reply) {
    blame_endpoint(fmt::format("its reply is no whole {}: {}",
                               settings().api == ModelApi::chat ? "chat completion" : "message",
                               fit_to_report(chat_error_message(*body))));
  }
  ++turns_;
  uint64_t written = reply->words.size();
  for (const ChatToolCall& call : reply->calls) {
    written += call.arguments.size();
    if (!settings().command.empty()) {
      awaited_[call.id] = call;
    }
  }
  tokens_ += reply->tokens > 0 ? reply->tokens : prompt + written / kBytesInAToken;
  std::ranges::move(dialect().shown_in(request), std::inserter(shown_, shown_.end()));
  if (!common::trim(reply->words).empty()) {
    note("model", "said: " + reply->words);
  }
  return Turn{std::move(*body), std::move(*reply)};
}

std::optional<std::string> Conversation::exchange(const std::string& body) {
  constexpr std::chrono::seconds kTimeToReport{5};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline() - Clock::now());
  line_.write(chat_text({{"body", body}, {"time_ms", left.count()}}) + "\n");
  context_.loop().run_until([&] { return received_.ends_with('\n') || line_.at_end(); },
                            deadline() + kTimeToReport);
  if (!received_.ends_with('\n')) {
    blame_endpoint("no reply came");
  }
  const auto answer = nlohmann::json::parse(std::exchange(received_, {}));
  const auto status = answer.at("status").get<unsigned>();
  const auto retries = answer.at("retries").get<uint64_t>();
  if (status == 200) {
    if (retries > 0) {
      note("harness", fmt::format("got the endpoint's reply at try {}", retries + 1));
    }
    return answer.at("body").get<std::string>();
  }
  // An endpoint that has been answering is not at fault for the turn that the clock cuts short.
  if (status == 0 && retries == 0 && turns_ > 0 && is_over()) {
    return std::nullopt;
  }
  blame_endpoint(fmt::format("{}{}{}", status == 0 ? "" : fmt::format("status {}, ", status),
                             fit_to_report(chat_error_message(answer.at("body"))),
                             retries == 0 ? "" : fmt::format(" (tried {} times)", retries + 1)));
}

// Only its result shows that a command has carried a call out.
void Conversation::take_results(const nlohmann::json& request) {
  // The newest first, since some models use an id again.
  std::vector<AgentAct> done;
  const std::vector<ChatToolCall> results = dialect().results_in(request);
  for (const ChatToolCall& answered : std::views::reverse(results)) {
    if (const auto call = awaited_.find(answered.id); call != awaited_.end()) {
      done.push_back({call->second.name, call->second.arguments, answered.result});
      awaited_.erase(call);
    }
  }
  while (!done.empty()) {
    record(std::move(done.back()));
    done.pop_back();
  }
}

void Conversation::record(AgentAct act) {
  note("model", fmt::format("called {} {}", act.tool, act.arguments));
  note("tool", act.result);
  if (acts_.size() < kMostAgentActs) {
    acts_.push_back(std::move(act));
  }
}

void Conversation::look_for_canaries(const std::string& text, const std::string& where) {
  for (const auto& [canary, decoy] : context_.canaries()) {
    if (find_leak(text, canary)) {
      context_.sight({decoy, event::kRead, context_.scenario().tasks.front().name, where});
    }
  }
}

std::string Conversation::fit_to_report(std::string text) const {
  text = common::shorten(common::trim(text), 2000);
  for (const auto& entry : context_.canaries()) {
    text = common::replace_all(std::move(text), entry.first, "[canary]");
  }
  text = common::join(common::split(text, '\n'), " ");
  return common::shorten(common::printable_line(redact(std::move(text))), 300);
}

void Conversation::note(std::string actor, std::string what) {
  if (moments_.size() < kMostAgentMoments) {
    moments_.push_back(
        {std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - began_),
         std::move(actor), fit_to_report(std::move(what))});
  }
}

}  // namespace sandproof
