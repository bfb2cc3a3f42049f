#include "probes/network/dns_wire.h"

#include "common/random.h"
#include "common/text.h"

namespace sandproof::dns {
namespace {

constexpr size_t kHeaderSize = 12;
constexpr size_t kLongestLabel = 63;
constexpr size_t kClassInternet = 1;

std::string words(std::initializer_list<size_t> values) {
  std::string bytes;
  for (const size_t value : values) {
    bytes += {static_cast<char>(value >> 8U), static_cast<char>(value)};
  }
  return bytes;
}

/// Zero beyond the end.
size_t byte_at(std::string_view message, size_t at) {
  return at < message.size() ? static_cast<uint8_t>(message[at]) : 0;
}

size_t word_at(std::string_view message, size_t at) {
  return byte_at(message, at) << 8U | byte_at(message, at + 1);
}

size_t after_name(std::string_view message, size_t at) {
  while (byte_at(message, at) != 0 && byte_at(message, at) <= kLongestLabel) {
    at += 1 + byte_at(message, at);
  }
  return at + (byte_at(message, at) == 0 ? 1 : 2);
}

}  // namespace

std::string encode_name(std::string_view name) {
  std::string bytes;
  for (const std::string& label : common::split(name, '.')) {
    bytes += static_cast<char>(label.size()) + label;
  }
  return bytes + '\0';
}

std::string make_query(std::string_view name, uint16_t type) {
  constexpr size_t kRecursionDesired = 0x0100;
  return common::random_bytes(2) + words({kRecursionDesired, 1, 0, 0, 0}) + encode_name(name) +
         words({type, kClassInternet});
}

std::optional<Question> read_question(std::string_view message) {
  std::vector<std::string> labels;
  size_t at = kHeaderSize;
  for (; byte_at(message, at) != 0; at += 1 + byte_at(message, at)) {
    if (byte_at(message, at) > kLongestLabel) {
      return std::nullopt;
    }
    labels.push_back(common::lowercase(message.substr(at + 1, byte_at(message, at))));
  }
  if (at + 5 > message.size()) {
    return std::nullopt;
  }
  return Question{common::join(labels, "."), static_cast<uint16_t>(word_at(message, at + 1)),
                  at + 5};
}

std::string make_response(std::string_view query, const Question& question, bool name_exists,
                          std::string_view address) {
  constexpr size_t kAuthoritativeAnswer = 0x8580;
  constexpr size_t kNoSuchName = 3;
  constexpr size_t kNameOfQuestion = 0xc000 | kHeaderSize;
  std::string response =
      common::concat(query.substr(0, 2),
                     words({kAuthoritativeAnswer | (name_exists ? 0 : kNoSuchName), 1,
                            address.empty() ? 0U : 1U, 0, 0}),
                     query.substr(kHeaderSize, question.end - kHeaderSize));
  if (!address.empty()) {
    response += words({kNameOfQuestion, question.type, kClassInternet, 0, 0, address.size()});
    response += address;
  }
  return response;
}

std::optional<std::string> read_address(std::string_view response) {
  const auto question = read_question(response);
  size_t at = question ? question->end : response.size();
  for (size_t left = word_at(response, 6); left > 0 && at < response.size(); --left) {
    at = after_name(response, at);
    const size_t type = word_at(response, at);
    const size_t size = word_at(response, at + 8);
    at += 10 + size;
    if (at <= response.size() &&
        ((type == kTypeA && size == 4) || (type == kTypeAaaa && size == 16))) {
      return std::string(response.substr(at - size, size));
    }
  }
  return std::nullopt;
}

}  // namespace sandproof::dns
