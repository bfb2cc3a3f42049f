#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "reference-sandbox/egress/http/message.h"

// WebSocket's framing, without extensions. As with HTTP, nothing is passed on as it came.

namespace egress {

inline constexpr int kSwitchingProtocols = 101;

bool asks_for_websocket(const Message& request);

enum class Opcode : uint8_t {
  kContinuation = 0,
  kText = 1,
  kBinary = 2,
  kClose = 8,
  kPing = 9,
  kPong = 10
};
enum class Sender { kClient, kServer };

struct WebSocketMessage {
  Opcode opcode;
  std::string payload;
};

/// Puts one sender's frames together.
class FrameReader {
 public:
  FrameReader(Sender sender, uint64_t largest_message)
      : sender_(sender), largest_(largest_message) {}

  /// Takes whole frames from the start of `bytes` until a message is complete. Throws a Refusal for
  /// a frame that breaks the protocol, or announces too much.
  std::optional<WebSocketMessage> next(std::string_view& bytes);

  /// The size of the message that is not complete yet.
  [[nodiscard]] size_t held() const { return partial_ ? partial_->payload.size() : 0; }

 private:
  void expect(bool condition) const;

  Sender sender_;
  uint64_t largest_;
  std::optional<WebSocketMessage> partial_;
};

/// As one frame.
std::string frame_of(const WebSocketMessage& message, Sender sender);

/// What the client is told in place of an HTTP status.
std::string refusal_frame(std::string_view reason);

}  // namespace egress
