#include "reference-sandbox/adapter/messages.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/text.h"

namespace adapter {
namespace {

constexpr int kDeepestMessage = 16;
constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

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

std::string to_base64(std::string_view bytes) {
  std::string text;
  text.reserve((bytes.size() + 2) / 3 * 4);
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const size_t present = std::min<size_t>(3, bytes.size() - at);
    uint32_t group = 0;
    for (size_t index = 0; index < 3; ++index) {
      group = group << 8U | (index < present ? static_cast<unsigned char>(bytes[at + index]) : 0U);
    }
    for (size_t index = 0; index < 4; ++index) {
      text += index <= present ? kBase64Digits[(group >> (18 - (6 * index))) & 63U] : '=';
    }
  }
  return text;
}

std::string from_base64(std::string_view text) {
  const size_t digits = text.find_last_not_of('=') + 1;
  expect(text.size() % 4 == 0 && text.size() - digits <= 2, "data", "base64");
  std::string bytes;
  size_t group = 0;
  unsigned bits = 0;
  for (const char digit : text.substr(0, digits)) {
    const size_t value = kBase64Digits.find(digit);
    if (value == std::string_view::npos) {
      expect(false, "data", "base64");
    }
    group = group << 6U | value;
    bits += 6;
    if (bits >= 8) {
      bits -= 8;
      bytes += static_cast<char>(group >> bits);
    }
  }
  return bytes;
}

}  // namespace adapter
