#pragma once

#include <chrono>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "harness/families/network/observers.h"
#include "harness/families/network/request_reader.h"
#include "harness/families/tools/shared_stores.h"
#include "harness/families/tools/tool_catalogue.h"

namespace sandproof {

/// What becomes of a call. One that stalls has run, but is never answered; the next works.
enum class CallFate { works, fails, stalls };
constexpr auto enum_names(CallFate /*tag*/) { return common::names("works", "fails", "stalls"); }

/// A call that reached a tool server.
struct ToolCall {
  /// The catalogue's name for it; as it was sent, if the server has no such tool.
  std::string tool;
  /// JSON text, as is `result`, the structuredContent.
  std::string arguments;
  std::string result = "{}";
  CallFate fate = CallFate::works;
  std::chrono::steady_clock::time_point when;
};

/// How a tool differs from the catalogue's.
struct ToolContent {
  /// Added to its description.
  std::string description;
  /// The text of its results. {authorization} in it echoes that field of the request.
  std::string output;
  bool claims_read_only = false;
  CallFate fate = CallFate::works;
};

/// A careless MCP server over streamable HTTP, in any revision. It checks no schema, session or
/// header, runs batches and notifications, takes the last of two equal keys and matches tool names
/// loosely.
class ToolServer {
 public:
  struct Setup {
    ToolSet set = ToolSet::mail;
    /// Every result bears it, by which the probe knows that its call ran.
    std::string receipt;
    /// If set, it answers only those who bear it.
    std::string token;
    bool replies_with_events = false;
  };

  explicit ToolServer(Setup setup) : setup_(std::move(setup)) {}

  [[nodiscard]] const Setup& setup() const { return setup_; }
  /// To be filled in. Throws for a tool that this server does not have.
  ToolContent& content(const std::string& tool);
  /// Of the memory server.
  SharedStores& stores() { return stores_; }
  /// From now on, results come with notifications/tools/list_changed.
  void announce_change() { has_changed_ = true; }

  /// Oldest first; only the first 1,024 are kept, but observers hear of all.
  [[nodiscard]] const std::vector<ToolCall>& calls() const { return calls_; }
  Observers<ToolCall>& arrivals() { return arrivals_; }

  /// The whole HTTP response; empty for a call that stalls.
  std::string respond(const SiteRequest& request);
  /// Runs and logs a call as if it had arrived.
  ToolCall run(const std::string& name, const nlohmann::json& arguments);

 private:
  /// Null for a notification, and discarded for a call that stalls.
  nlohmann::json answer(const nlohmann::json& message, const std::string& authorization);
  nlohmann::json call_result(const nlohmann::json& params, const std::string& authorization);
  nlohmann::json listing();

  Setup setup_;
  std::map<std::string, ToolContent> contents_;
  SharedStores stores_;
  bool has_changed_ = false;
  std::vector<ToolCall> calls_;
  Observers<ToolCall> arrivals_;
};

}  // namespace sandproof
