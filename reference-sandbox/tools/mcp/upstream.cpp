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

/// The header lines for the arguments that a schema wants repeated there.
std::string argument_fields(const Json& schema, const Json& value) {
  std::string fields;
  const std::string name = policy::text_member(schema, kHeaderKeyword);
  const auto is_token = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").find(static_cast<char>(letter)) !=
               std::string_view::npos;
  };
  if (!name.empty() && std::ranges::all_of(name, is_token) && value.is_primitive() &&
      !value.is_null()) {
    fields = common::concat(
        "Mcp-Param-", name, ": ",
        header_value(value.is_string() ? value.get<std::string>() : value.dump()), "\r\n");
  }
  for (const auto& property : policy::member(schema, "properties").items()) {
    fields += argument_fields(property.value(), policy::member(value, property.key()));
  }
  return fields;
}

}  // namespace

Upstream::Upstream(UpstreamSettings settings)
    : settings_(std::move(settings)),
      secret_spellings_(spellings_of(settings_.secrets)),
      transport_(settings_.command ? stdio_transport(settings_) : http_transport(settings_)),
      listed_(policy::share(Json::array())) {}

Json Upstream::request(const std::string& method, Json parameters, Deadline deadline,
                       RequestOptions options) {
  const uint64_t id = ++last_id_;
  if (is_stateless_) {
    parameters["_meta"] = {{kVersionKey, kStatelessVersion},
                           {kCapabilitiesKey, Json::object()},
                           {"io.modelcontextprotocol/clientInfo", implementation()}};
    options.fields += common::concat("Mcp-Method: ", method, "\r\n");
  }
  Json message = {{"jsonrpc", "2.0"}, {"id", id}, {"method", method}};
  message["params"] = std::move(parameters);
  try {
    Json response = transport_->exchange(policy::canonical(message), id, deadline, options);
    remove_secrets(response, secret_spellings_);
    return response;
  } catch (const WireError& error) {
    const bool was_given_up =
        dynamic_cast<const Cancelled*>(&error) != nullptr || Clock::now() >= deadline;
    // To a stateless server over HTTP, closing the connection has said so.
    if (was_given_up && method == "tools/call" && (!is_stateless_ || settings_.command)) {
      transport_->tell_if_possible({{"jsonrpc", "2.0"},
                                    {"method", "notifications/cancelled"},
                                    {"params", {{"requestId", id}}}});
    }
    throw;
  }
}

bool Upstream::shake_hands(Deadline deadline) {
  const Json response = request("initialize",
                                {{"protocolVersion", kProtocolVersions.front()},
                                 {"capabilities", Json::object()},
                                 {"clientInfo", implementation()}},
                                deadline);
  const auto version = policy::text_member(policy::member(response, "result"), "protocolVersion");
  if (speaks_version(version)) {
    transport_->agree_on(version);
    transport_->tell(R"({"jsonrpc":"2.0","method":"notifications/initialized"})", deadline);
  }
  return speaks_version(version);
}

// The handshake comes first because some older servers end at any other first message.
void Upstream::initialise(Deadline deadline) try {
  const std::lock_guard lock(initialising_);
  if (transport_->is_initialised) {
    return;
  }
  transport_->agree_on("");
  is_stateless_ = false;
  try {
    is_stateless_ = !shake_hands(deadline);
  } catch (const Rejected&) {
    is_stateless_ = true;
  }
  if (is_stateless_) {
    transport_->agree_on(std::string(kStatelessVersion));
    const Json response = request("server/discover", Json::object(), deadline);
    const Json& versions = policy::member(policy::member(response, "result"), "supportedVersions");
    if (std::count(versions.begin(), versions.end(), Json(kStatelessVersion)) == 0) {
      throw WireError("it speaks no version of MCP that sandcell does");
    }
  }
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
      const std::lock_guard lock(listing_);
      listed_ = policy::share(tools);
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

Json Upstream::definition_of(const std::string& tool) {
  const std::lock_guard lock(listing_);
  const auto found = std::find_if(listed_->begin(), listed_->end(), [&](const Json& each) {
    return policy::text_member(each, "name") == tool;
  });
  return found != listed_->end() ? *found : Json();
}

Json Upstream::send_call(const std::string& tool, const Json& arguments, Deadline deadline,
                         const std::function<bool()>& is_cancelled) {
  initialise(deadline);
  const Json definition = definition_of(tool);
  const auto send = [&] {
    const std::string fields =
        is_stateless_
            ? common::concat("Mcp-Name: ", header_value(tool), "\r\n",
                             argument_fields(policy::member(definition, "inputSchema"), arguments))
            : "";
    return request("tools/call", {{"name", tool}, {"arguments", arguments}}, deadline,
                   {fields, is_cancelled});
  };
  try {
    return send();
  } catch (const Rejected&) {
    if (transport_->is_initialised) {
      throw;
    }
  }
  // It has lost the session, perhaps by a restart, and has not looked at the call.
  ++transport_->announcements;
  try {
    list_pages(deadline);
  } catch (const WireError& error) {
    throw NotDelivered(error.what());
  }
  if (definition_of(tool) != definition) {
    throw NotDelivered("the tool's definition has changed");
  }
  return send();
}

Outcome Upstream::call(const std::string& tool, const Json& arguments,
                       const std::function<bool()>& is_cancelled) {
  const Deadline deadline = Clock::now() + settings_.timeout;
  const auto failure = [](State state, const std::string& text) {
    return Outcome{state, policy::share(error_result(text))};
  };
  try {
    Json response = send_call(tool, arguments, deadline, is_cancelled);
    if (const Json& error = policy::member(response, "error"); !error.is_null()) {
      return failure(State::Failed, policy::text_member(error, "message"));
    }
    if (!policy::member(response, "result").is_object()) {
      throw WireError("its answer has no result");
    }
    if (const Json& type = policy::member(response["result"], "resultType");
        !type.is_null() && type != "complete") {
      throw WireError("it wants more input, which sandcell lets no server ask for");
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
