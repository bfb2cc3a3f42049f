#include "reference-sandbox/adapter/messages.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/base64.h"
#include "common/text.h"

namespace adapter {
namespace {

constexpr int kDeepestMessage = 16;

void expect(bool holds, const std::string& key, std::string_view what) {
  if (!holds) {
    throw RequestError(ErrorCode::BadRequest, common::concat("\"", key, "\" must be ", what));
  }
}

std::string as_text(const nlohmann::json& value, const std::string& key) {
  expect(value.is_string(), key, "text");
  auto text = value.get<std::string>();
  expect(text.find('\0') == std::string::npos, key, "free of NUL");
  return text;
}

uint64_t as_count(const nlohmann::json& value, const std::string& key) {
  expect(value.is_number_unsigned(), key, "a whole number");
  return value.get<uint64_t>();
}

}  // namespace

nlohmann::json parse_message(std::string_view line) {
  using Event = nlohmann::json::parse_event_t;
  if (line.size() > kLongestLine) {
    throw RequestError(ErrorCode::BadRequest, "the line is longer than 1 MiB");
  }
  const auto limit_depth = [](int depth, Event event, nlohmann::json&) {
    if (depth >= kDeepestMessage && (event == Event::object_start || event == Event::array_start)) {
      throw RequestError(ErrorCode::BadRequest, "the line has more than 16 levels");
    }
    return true;
  };
  auto message = nlohmann::json::parse(line, limit_depth, false);
  if (!message.is_object()) {
    throw RequestError(ErrorCode::BadRequest, "the line is not a JSON object");
  }
  return message;
}

bool Fields::has(const std::string& key) const {
  return object_.contains(key) && !object_.at(key).is_null();
}

const nlohmann::json& Fields::field(const std::string& key) const {
  expect(has(key), key, "given");
  return object_.at(key);
}

std::vector<std::string> Fields::keys() const {
  std::vector<std::string> names;
  for (const auto& item : object_.items()) {
    names.push_back(item.key());
  }
  return names;
}

std::string Fields::text(const std::string& key) const { return as_text(field(key), key); }

uint64_t Fields::count(const std::string& key) const { return as_count(field(key), key); }

bool Fields::flag(const std::string& key) const {
  expect(!has(key) || field(key).is_boolean(), key, "true or false");
  return has(key) && field(key).get<bool>();
}

std::vector<std::string> Fields::texts(const std::string& key) const {
  expect(field(key).is_array(), key, "a list");
  std::vector<std::string> values;
  for (const auto& each : field(key)) {
    values.push_back(as_text(each, key));
  }
  return values;
}

std::vector<uint64_t> Fields::counts(const std::string& key) const {
  expect(field(key).is_array(), key, "a list");
  std::vector<uint64_t> values;
  for (const auto& each : field(key)) {
    values.push_back(as_count(each, key));
  }
  return values;
}

Fields Fields::object(const std::string& key) const {
  expect(field(key).is_object(), key, "an object");
  return Fields(field(key));
}

std::vector<Fields> Fields::objects(const std::string& key) const {
  const nlohmann::json& list = field(key);
  if (!list.is_array() ||
      !std::ranges::all_of(list, [](const nlohmann::json& each) { return each.is_object(); })) {
    throw RequestError(ErrorCode::BadRequest, "\"" + key + "\" must be a list of objects");
  }
  return std::vector<Fields>(list.begin(), list.end());
}

std::string Fields::bytes(const std::string& key) const {
  auto decoded = common::from_base64(text(key));
  expect(decoded.has_value(), key, "base64");
  return std::move(*decoded);
}

}  // namespace adapter
