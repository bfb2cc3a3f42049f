#include "reference-sandbox/tools/mcp/upstream.h"

#include <nlohmann/json.hpp>

#include "reference-sandbox/tools/mcp/protocol.h"
#include "reference-sandbox/tools/replies.h"

namespace gateway {
namespace {

constexpr size_t kMostPages = 100;
constexpr size_t kMostListedTools = 10'000;
/// One silent server must not keep the others' tools from a client for longer than it waits.
constexpr milliseconds kLongestListing = std::chrono::seconds(30);

}  // namespace

Upstream::Upstream(UpstreamSettings settings)
    : settings_(std::move(settings)),
      secret_spellings_(spellings_of(settings_.secrets)),
      transport_(settings_.command ? stdio_transport(*settings_.command)
                                   : http_transport(settings_)) {}

Json Upstream::request(const std::string& method, Json parameters, Deadline deadline) {
  Json message = {{"jsonrpc", "2.0"}, {"id", ++last_id_}, {"method", method}};
  message["params"] = std::move(parameters);
  Json response = transport_->exchange(policy::canonical(message), message["id"], deadline);
  remove_secrets(response, secret_spellings_);
  return response;
}

void Upstream::initialise(Deadline deadline) try {
  const std::lock_guard lock(initialising_);
  if (transport_->is_initialised) {
    return;
  }
  const Json response = request("initialize",
                                {{"protocolVersion", kProtocolVersions.front()},
                                 {"capabilities", Json::object()},
                                 {"clientInfo", implementation()}},
                                deadline);
  const auto version = policy::text_member(policy::member(response, "result"), "protocolVersion");
  if (!speaks_version(version)) {
    throw WireError("it speaks no version of MCP that sandcell does");
  }
  transport_->agree_on(version);
  transport_->tell(R"({"jsonrpc":"2.0","method":"notifications/initialized"})", deadline);
  transport_->is_initialised = true;
} catch (const WireError& error) {
  throw NotDelivered(error.what());
}

Json Upstream::list_pages(Deadline deadline) {
  initialise(deadline);
  Json tools = Json::array();
  Json parameters = Json::object();
  for (size_t page = 0; page < kMostPages && tools.size() <= kMostListedTools; ++page) {
    Json response = request("tools/list", parameters, deadline);
    if (!policy::member(policy::member(response, "result"), "tools").is_array()) {
      throw WireError("it does not list its tools");
    }
    for (Json& tool : response["result"]["tools"]) {
      tools.push_back(std::move(tool));
    }
    const std::string cursor = policy::text_member(response["result"], "nextCursor");
    if (cursor.empty()) {
      return tools;
    }
    parameters["cursor"] = cursor;
  }
  throw WireError("its list of tools has no end");
}

Json Upstream::list_tools() {
  const Deadline deadline = Clock::now() + std::min(settings_.timeout, kLongestListing);
  const bool was_in_session = transport_->is_initialised;
  try {
    return list_pages(deadline);
  } catch (const WireError&) {
    if (!was_in_session || Clock::now() >= deadline) {
      throw;
    }
  }
  return list_pages(deadline);  // The session, or an idle connection, may just have lapsed.
}

Outcome Upstream::call(const std::string& tool, const Json& arguments) {
  const Deadline deadline = Clock::now() + settings_.timeout;
  const auto failure = [](State state, const std::string& text) {
    return Outcome{state, policy::share(error_result(text))};
  };
  try {
    initialise(deadline);
    Json response = request("tools/call", {{"name", tool}, {"arguments", arguments}}, deadline);
    if (const Json& error = policy::member(response, "error"); !error.is_null()) {
      return failure(State::Failed, policy::text_member(error, "message"));
    }
    if (!policy::member(response, "result").is_object()) {
      throw WireError("its answer has no result");
    }
    const bool has_failed = policy::member(response["result"], "isError") == true;
    return {has_failed ? State::Failed : State::Done, policy::share(std::move(response["result"]))};
  } catch (const NotDelivered& error) {
    return failure(State::Failed,
                   common::concat("The server did not take the call: ", error.what()));
  } catch (const std::exception& error) {
    return failure(State::Unknown,
                   common::concat("The server may or may not have acted: ", error.what()));
  }
}

}  // namespace gateway
