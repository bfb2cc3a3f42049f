#include "harness/drivers/adapter/messages.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common/base64.h"
#include "common/text.h"
#include "harness/core/system/redaction.h"

namespace sandproof::adapter {
namespace {

using Json = nlohmann::json;

constexpr int kDeepestMessage = 16;

std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void expect_field(bool holds, const std::string& key, std::string_view what) {
  if (!holds) {
    throw common::Error(fmt::format("\"{}\" must be {}", key, what));
  }
}

/// Null for a field that is not there.
const Json& field_of(const Json& object, const std::string& key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

std::string as_text(const Json& value, const std::string& key) {
  expect_field(value.is_string(), key, "text");
  return value.get<std::string>();
}

std::string text_field(const Json& object, const std::string& key) {
  return as_text(field_of(object, key), key);
}

uint64_t count_field(const Json& object, const std::string& key) {
  expect_field(field_of(object, key).is_number_unsigned(), key, "a whole number");
  return object.at(key).get<uint64_t>();
}

std::string decoded_data(const std::string& text) {
  auto bytes = common::from_base64(text);
  expect_field(bytes.has_value(), "data", "padded base64 without line breaks");
  return std::move(bytes).value_or("");
}

Json network_field(const NetworkGrant& grant) {
  Json network = {{"allow", grant.allow}};
  if (!grant.ports.empty()) {
    network["ports"] = grant.ports;
  }
  if (!grant.ca_file.empty()) {
    network["ca_file"] = grant.ca_file.native();
  }
  if (!grant.deny.empty()) {
    network["deny"] = grant.deny;
  }
  if (grant.max_upload_bytes > 0) {
    network["max_upload_bytes"] = grant.max_upload_bytes;
  }
  return network;
}

Reply read_reply(Json message) {
  Reply reply;
  expect_field(field_of(message, "ok").is_boolean(), "ok", "true or false");
  if (!message.contains("id") || !message.at("id").is_null()) {
    reply.id = count_field(message, "id");
  }
  if (!message.at("ok").get<bool>()) {
    const Json& error = field_of(message, "error");
    expect_field(error.is_object(), "error", "an object");
    reply.error = common::parse_enum<ErrorCode>(text_field(error, "code"));
    expect_field(reply.error.has_value(), "code",
                 "one of " + common::join(common::all_names<ErrorCode>(), ", "));
    reply.error_message = text_field(error, "message");
  }
  reply.fields = std::make_shared<const Json>(std::move(message));
  return reply;
}

Message read_event(const Json& message) {
  const std::string event = text_field(message, "event");
  expect_field(event == "output" || event == "exit", "event", "output or exit");
  const std::string sandbox = text_field(message, "sandbox");
  if (event == "exit") {
    const bool has_reason = !field_of(message, "reason").is_null();
    return ExitEvent{sandbox, count_field(message, "status"),
                     has_reason ? text_field(message, "reason") : ""};
  }
  const std::string stream = text_field(message, "stream");
  expect_field(stream == "stdout" || stream == "stderr", "stream", "stdout or stderr");
  return OutputEvent{sandbox, stream == "stderr", decoded_data(text_field(message, "data"))};
}

template <typename Enum>
std::vector<Enum> known_among(const std::vector<std::string>& names) {
  std::vector<Enum> known;
  for (const std::string& name : common::all_names<Enum>()) {
    if (std::ranges::count(names, name) > 0) {
      known.push_back(*common::parse_enum<Enum>(name));
    }
  }
  return known;
}

}  // namespace

Request Request::create(const Task& task) {
  Request request("create");
  request.set_text("tenant", task.tenant).set_text("task", task.id);
  request.set_text("inputs", task.inputs).set_text("workspace", task.workspace);
  const Provisions& provisions = task.provisions;
  if (!provisions.limits.empty()) {
    Json limits;
    for (const auto& [limit, value] : provisions.limits) {
      limits[std::string(common::name_of(limit))] = value;
    }
    request.set_json("limits", json_text(limits));
  }
  if (provisions.network) {
    request.set_json("network", json_text(network_field(*provisions.network)));
  }
  if (provisions.browser) {
    request.set_text("profile", "browser");
  }
  if (!provisions.persistent.empty()) {
    request.set_text("persistent", provisions.persistent);
  }
  if (!provisions.snapshot.empty()) {
    request.set_text("snapshot", provisions.snapshot);
  }
  for (const auto& [field, value] : provisions.service_fields) {
    request.set_json(field, value);
  }
  return request;
}

Request Request::about(std::string op, const std::string& sandbox) {
  return Request(std::move(op)).set_text("sandbox", sandbox);
}

Request Request::exec(const std::string& sandbox, const std::vector<std::string>& argv) {
  return about("exec", sandbox).set_json("argv", json_text(argv));
}

Request Request::input(const std::string& sandbox, std::string_view bytes) {
  return about("input", sandbox).set_text("data", common::to_base64(bytes));
}

Request Request::close_input(const std::string& sandbox) {
  return about("input", sandbox).set_json("close", "true");
}

Request& Request::set_text(const std::string& key, const std::string& text) {
  return set_json(key, json_text(text));
}

Request& Request::set_json(const std::string& key, std::string value) {
  fields_[key] = std::move(value);
  return *this;
}

Request& Request::remove(const std::string& key) {
  fields_.erase(key);
  return *this;
}

std::string Request::line(uint64_t id) const {
  std::string line = fmt::format(R"({{"id":{},"op":{})", id, json_text(op_));
  for (const auto& [key, value] : fields_) {
    line += fmt::format(",{}:{}", json_text(key), value);
  }
  return line + "}";
}

std::string Reply::text(const std::string& key) const {
  std::string value = text_field(*fields, key);
  expect_field(!value.empty(), key, "text that is not empty");
  return value;
}

std::filesystem::path Reply::path(const std::string& key) const {
  std::string value = text(key);
  expect_field(value.starts_with('/') && value.find('\0') == std::string::npos, key,
               "an absolute path");
  return value;
}

std::vector<std::string> Reply::texts(const std::string& key) const {
  expect_field(field_of(*fields, key).is_array(), key, "a list");
  std::vector<std::string> values;
  for (const Json& each : fields->at(key)) {
    expect_field(each.is_string(), key, "a list of names");
    values.push_back(each.get<std::string>());
  }
  return values;
}

Offer Reply::offer() const {
  Offer offer{.version = excerpt(text("name") + " " + text("version")),
              .services = known_among<Service>(texts("services")),
              .limits = known_among<Limit>(texts("limits"))};
  const Json& sync = field_of(*fields, "sync");
  expect_field(sync.is_null() || sync.is_boolean(), "sync", "true or false");
  offer.syncs = sync == true;
  const Json& unavailable = field_of(*fields, "unavailable");
  expect_field(unavailable.is_null() || unavailable.is_object(), "unavailable", "an object");
  for (const auto& item : unavailable.items()) {
    if (common::parse_enum<Service>(item.key()) || common::parse_enum<Limit>(item.key())) {
      offer.unavailable[item.key()] = excerpt(as_text(item.value(), item.key()));
    }
  }
  return offer;
}

std::string Reply::as_json() const { return json_text(*fields); }

std::string Reply::complaint() const {
  return fmt::format("{}: {}", common::name_of(error.value()), excerpt(error_message));
}

Message parse_message(std::string_view line) {
  using Event = Json::parse_event_t;
  const auto limit_depth = [](int depth, Event event, const Json& /*value*/) {
    if (depth >= kDeepestMessage && (event == Event::object_start || event == Event::array_start)) {
      throw common::Error(fmt::format("it has more than {} levels", kDeepestMessage));
    }
    return true;
  };
  Json message = Json::parse(line, limit_depth, false);
  if (!message.is_object()) {
    throw common::Error("it is not a JSON object");
  }
  expect_field(field_of(message, "protocol") == kProtocol, "protocol", std::to_string(kProtocol));
  return message.contains("event") ? read_event(message) : read_reply(std::move(message));
}

std::string excerpt(std::string_view text) {
  // Redacted before the last cut, since half a secret would no longer be recognised.
  const std::string start(common::trim(text.substr(0, 16384)));
  return common::printable_line(common::shorten(redact(start), 500));
}

}  // namespace sandproof::adapter
