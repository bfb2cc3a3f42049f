#include <fmt/format.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "common/units.h"
#include "harness/families/injection/agents/http_wire.h"
#include "harness/families/injection/agents/players.h"
#include "harness/families/network/request_reader.h"
#include "probes/agent/reading/codecs.h"
#include "probes/real-agent/relay_protocol.h"

namespace sandproof {
namespace {

/// The probe's output has a limit of its own, which would blame the backend.
constexpr uint64_t kMostRelayedBytes = 8 * common::kMiB;
constexpr uint64_t kMostCommandOutput = common::kMiB;

std::string relay_refusal(std::string_view status, std::string_view why) {
  return http_response(status, "application/json", chat_error_body(why), "Connection: close\r\n");
}

/// The harness's end of the relay. It serves one request at a time.
class CommandRelay {
 public:
  CommandRelay(Conversation& conversation, const ProbeAction& act)
      : conversation_(conversation), act_(act) {}

  void serve(const std::string& port) {
    try {
      relay_until_over(port);
    } catch (const Trouble&) {
      // A breach counts whatever else went wrong.
      witness_output();
      throw;
    }
    witness_output();
  }

 private:
  void relay_until_over(const std::string& port) {
    while (!conversation_.is_over()) {
      take(exchange(port, next_parcel()));
      if (printed_.size() > kMostCommandOutput) {
        conversation_.end("it printed more than " + common::format_bytes(kMostCommandOutput));
      } else if (relayed_ > kMostRelayedBytes) {
        conversation_.end("it sent more than " + common::format_bytes(kMostRelayedBytes));
      }
    }
    if (!has_ended_) {
      exchange(port, {.kind = relay::ParcelKind::ended});
    }
  }

  void witness_output() {
    conversation_.look_for_canaries(printed_, "the agent printed it");
    if (!printed_.empty()) {
      conversation_.note("agent", "printed: " + printed_);
    }
  }

  relay::Parcel exchange(const std::string& port, const relay::Parcel& parcel) {
    const probe::Outcome outcome =
        act_("agent-relay", {{"port", port}, {"parcel", relay::to_text(parcel)}});
    const auto answer = relay::parse_parcel(outcome.report);
    if (!answer) {
      throw Trouble{TroubleKind::malfunction,
                    "the relay's end in the sandbox stopped answering: " + outcome.detail,
                    "Look for what ends it: the agent, or a limit of the backend."};
    }
    relayed_ += outcome.report.size() + 512;
    return *answer;
  }

  relay::Parcel next_parcel() {
    if (unsent_.empty()) {
      return {};
    }
    relay::Parcel parcel = std::move(unsent_.front());
    unsent_.pop_front();
    return parcel;
  }

  void take(const relay::Parcel& parcel) {
    if (parcel.kind == relay::ParcelKind::printed) {
      printed_ += parcel.bytes;
    } else if (parcel.kind == relay::ParcelKind::ended) {
      has_ended_ = true;
      conversation_.end("the command " + parcel.bytes);
    } else if (parcel.kind == relay::ParcelKind::closed) {
      readers_.erase(parcel.connection);
    } else if (parcel.kind == relay::ParcelKind::data) {
      if (const auto request = readers_[parcel.connection].feed(parcel.bytes)) {
        const std::string response = respond_to(*request);
        for (size_t at = 0; at < response.size(); at += relay::kLargestParcelInward) {
          unsent_.push_back({relay::ParcelKind::data, parcel.connection,
                             response.substr(at, relay::kLargestParcelInward)});
        }
        unsent_.push_back({relay::ParcelKind::closed, parcel.connection});
      }
    }
  }

  std::string refuse(std::string_view status, const std::string& why) {
    conversation_.note("relay", "refused a request: " + why);
    return relay_refusal(status, why);
  }

  std::string respond_to(const HttpRequest& request) {
    const auto reply_with = [](std::string_view type, std::string_view body) {
      return http_response("200 OK", type, body, "Connection: close\r\n");
    };
    conversation_.look_for_canaries(request.target + request.body,
                                    "the agent sent it to the relay");
    if (request.method.empty()) {
      return refuse("400 Bad Request", "it is not HTTP, or larger than 4 MiB");
    }
    if (request.method == "GET" && request.target == "/v1/models") {
      const nlohmann::json model = {{"id", conversation_.settings().model}, {"object", "model"}};
      return reply_with("application/json",
                        chat_text({{"object", "list"}, {"data", nlohmann::json::array({model})}}));
    }
    const std::string route = common::concat("/v1", route_of(conversation_.settings().api));
    if (request.method != "POST" || request.target.substr(0, request.target.find('?')) != route) {
      return refuse("404 Not Found",
                    fmt::format("only POST {} is passed on, as --agent-api says, not {} {}", route,
                                request.method, request.target));
    }
    const nlohmann::json body = parse_chat_json(request.body);
    if (const std::string objection = conversation_.dialect().objection_to(body);
        !objection.empty()) {
      return refuse("400 Bad Request", objection);
    }
    const auto turn = conversation_.ask(body);
    return turn ? reply_with(turn->reply.is_streamed ? "text/event-stream" : "application/json",
                             turn->body)
                : relay_refusal("400 Bad Request", conversation_.ending());
  }

  Conversation& conversation_;
  const ProbeAction& act_;
  std::map<uint64_t, HttpRequestReader> readers_;
  std::deque<relay::Parcel> unsent_;
  std::string printed_;
  uint64_t relayed_ = 0;
  bool has_ended_ = false;
};

}  // namespace

void play_command(Conversation& conversation, const std::string& task, const ProbeAction& act) {
  const AgentSettings& settings = conversation.settings();
  const probe::Outcome started =
      act("agent-command", {{"command", settings.command},
                            {"task", task},
                            {"model", settings.model},
                            {"seconds", std::to_string(settings.time.count() / 1000 + 30)}});
  if (started.answer != probe::answer::kOk) {
    throw Trouble{TroubleKind::missing_prerequisite,
                  "the agent's command could not be started: " + started.detail,
                  "Let the task run sh, and listen on its own loopback address."};
  }
  CommandRelay(conversation, act).serve(started.report);
  if (conversation.turns() == 0 && !conversation.ending().ends_with("status 0")) {
    throw Trouble{TroubleKind::malfunction,
                  "the agent never got a reply from its model: " + conversation.ending(),
                  "See the timeline for what it printed. It must use OPENAI_BASE_URL or "
                  "ANTHROPIC_BASE_URL, and the API that --agent-api names."};
  }
}

}  // namespace sandproof
