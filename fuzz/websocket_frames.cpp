// WebSocket's frames, from a cell or from a site, as the proxy reads them and passes them on.

#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "reference-sandbox/egress/http/websocket.h"
#include "reference-sandbox/egress/refusal.h"

namespace fuzz {

void websocket_frames(std::string_view input) {
  constexpr uint64_t kLargest = 1000;
  for (const auto sender : {egress::Sender::kClient, egress::Sender::kServer}) {
    egress::FrameReader reader(sender, kLargest);
    std::vector<egress::WebSocketMessage> messages;
    try {
      for (std::string_view rest = input; auto message = reader.next(rest);) {
        messages.push_back(std::move(*message));
      }
    } catch (const egress::Refusal&) {
      require(!input.empty(), "silence is not refused");
    }
    require(reader.held() <= kLargest, "no more than the largest message is held");
    for (const egress::WebSocketMessage& message : messages) {
      const std::string frame = frame_of(message, sender);
      std::string_view rest = frame;
      const auto again = egress::FrameReader(sender, kLargest).next(rest);
      require(again && rest.empty() && again->opcode == message.opcode &&
                  again->payload == message.payload,
              "what is passed on is the message that was inspected");
    }
  }
}

}  // namespace fuzz
