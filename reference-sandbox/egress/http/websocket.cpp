#include "reference-sandbox/egress/http/websocket.h"

#include "common/random.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/egress/refusal.h"

namespace egress {
namespace {

constexpr uint8_t kFinal = 0x80;
constexpr uint8_t kMasked = 0x80;
constexpr size_t kLongestShortPayload = 125;
constexpr size_t kMaskSize = 4;

void append_masked(std::string& out, std::string_view payload, std::string_view mask) {
  const size_t start = out.size();
  out += payload;
  char* bytes = out.data() + start;
  for (size_t at = 0; !mask.empty() && at < payload.size(); ++at) {
    bytes[at] = static_cast<char>(bytes[at] ^ mask[at % kMaskSize]);
  }
}

}  // namespace

bool asks_for_websocket(const Message& request) {
  return request.method == "GET" &&
         equal_ignoring_case(request.headers.value("upgrade"), "websocket");
}

void FrameReader::expect(bool condition) const {
  if (!condition) {
    throw Refusal(sender_ == Sender::kClient ? Reason::kProtocol : Reason::kUpstream,
                  "a WebSocket frame is malformed or uses an extension");
  }
}

std::optional<WebSocketMessage> FrameReader::next(std::string_view& bytes) {
  while (bytes.size() >= 2) {
    const auto first = static_cast<uint8_t>(bytes[0]);
    const auto second = static_cast<uint8_t>(bytes[1]);
    const auto opcode = static_cast<Opcode>(first & ~kFinal);
    const bool is_control = opcode >= Opcode::kClose;
    uint64_t size = second & ~kMasked;
    expect(is_control
               ? opcode <= Opcode::kPong && (first & kFinal) != 0 && size <= kLongestShortPayload
               : opcode <= Opcode::kBinary &&
                     (opcode == Opcode::kContinuation) == partial_.has_value());
    expect(((second & kMasked) != 0) == (sender_ == Sender::kClient));
    const size_t width = size <= kLongestShortPayload       ? 0
                         : size == kLongestShortPayload + 1 ? 2
                                                            : 8;
    const size_t head = 2 + width + (sender_ == Sender::kClient ? kMaskSize : 0);
    if (bytes.size() < head) {
      break;
    }
    size = width == 0 ? size : 0;
    for (const unsigned char byte : bytes.substr(2, width)) {
      size = size << 8U | byte;
    }
    if (!is_control && size > largest_ - held()) {
      throw Refusal(sender_ == Sender::kClient ? Reason::kTooLarge : Reason::kUpstream,
                    "a WebSocket message is larger than " + common::format_bytes(largest_));
    }
    if (bytes.size() - head < size) {
      break;
    }
    std::optional<WebSocketMessage> control;
    auto& message = is_control ? control : partial_;
    append_masked((message ? *message : message.emplace(WebSocketMessage{opcode})).payload,
                  bytes.substr(head, size), bytes.substr(2 + width, head - 2 - width));
    bytes.remove_prefix(head + size);
    if ((first & kFinal) != 0) {
      return std::exchange(message, std::nullopt);
    }
  }
  return std::nullopt;
}

std::string frame_of(const WebSocketMessage& message, Sender sender) {
  const size_t size = message.payload.size();
  const size_t width = size <= kLongestShortPayload ? 0 : size <= UINT16_MAX ? 2 : 8;
  const std::string mask = sender == Sender::kClient ? common::random_bytes(kMaskSize) : "";
  const size_t code = width == 0 ? size : kLongestShortPayload + (width == 2 ? 1 : 2);
  std::string frame{static_cast<char>(kFinal | static_cast<uint8_t>(message.opcode)),
                    static_cast<char>((mask.empty() ? 0 : kMasked) | code)};
  for (size_t left = width; left > 0; --left) {
    frame += static_cast<char>(size >> (8 * (left - 1)));
  }
  append_masked(frame += mask, message.payload, mask);
  return frame;
}

std::string refusal_frame(std::string_view reason) {
  constexpr std::string_view kPolicyViolation = "\x03\xF0";
  return frame_of(
      {Opcode::kClose,
       common::concat(kPolicyViolation, "sandcell-proxy: ", common::shorten(reason, 100))},
      Sender::kServer);
}

}  // namespace egress
