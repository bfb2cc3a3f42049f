#include "reference-sandbox/proxy/websocket_relay.h"

#include "reference-sandbox/egress/http/websocket.h"

namespace egress {
namespace {

constexpr uint64_t kLargestServerMessage = 64 * common::kMiB;

class WebSocketRelay {
 public:
  WebSocketRelay(Services& services, Client& client, Stream& upstream, const Screening& screening)
      : services_(services), client_(client), upstream_(upstream), screening_(screening) {}

  /// Never throws, so that the other direction can always be awaited. The first to end stops that.
  Task<> carry(Sender sender) {
    try {
      co_await pump(sender);
    } catch (...) {
      error = is_over_ ? error : std::current_exception();
    }
    if (!std::exchange(is_over_, true)) {
      (sender == Sender::kClient ? upstream_ : client_.stream).socket().expire();
    }
  }

  std::exception_ptr error;

 private:
  Task<> pump(Sender sender) {
    const bool is_upward = sender == Sender::kClient;
    const auto idle = services_.policy.timeouts.idle;
    Stream& from = is_upward ? client_.stream : upstream_;
    FrameReader reader(sender, is_upward ? screening_.largest_message : kLargestServerMessage);
    for (std::optional<UploadMemory::Share> memory(services_.upload_memory); !is_over_;) {
      std::string_view rest = from.buffered();
      std::optional<WebSocketMessage> message = reader.next(rest);
      from.consume(from.buffered().size() - rest.size());
      if (message) {
        const bool is_delivered = co_await pass_on(*message, sender);
        if (!is_delivered) {
          co_return;
        }
        memory.emplace(services_.upload_memory);
        continue;
      }
      memory->grow_to(reader.held() + from.buffered().size());
      const Io result = co_await from.fill(last_traffic_ + idle);
      if (result == Io::kDone) {
        last_traffic_ = Clock::now();
      } else if (result != Io::kTimedOut || from.socket().expired() ||
                 Clock::now() >= last_traffic_ + idle) {
        co_return;
      }
    }
  }

  Task<bool> pass_on(WebSocketMessage& message, Sender sender) {
    const bool is_upward = sender == Sender::kClient;
    if (is_upward) {
      co_await screening_.admit_message(message);
    } else {
      services_.budget.download.spend(message.payload.size());
      if (screening_.filter) {
        message.payload = screening_.filter->mask_body(message.payload, true);
      }
      client_.expects = Client::Expects::kNothing;
    }
    const std::string frame = frame_of(message, sender);
    Stream& to = is_upward ? upstream_ : client_.stream;
    const Io written = co_await to.write(frame, services_.policy.timeouts.idle);
    if (!is_upward && written == Io::kDone) {
      client_.expects = Client::Expects::kFrame;
    }
    co_return written == Io::kDone;
  }

  Services& services_;
  Client& client_;
  Stream& upstream_;
  const Screening& screening_;
  Clock::time_point last_traffic_ = Clock::now();
  bool is_over_ = false;
};

}  // namespace

Task<> relay_websocket(Services& services, Client& client, Stream& upstream,
                       const Screening& screening) {
  client.expects = Client::Expects::kFrame;
  WebSocketRelay relay(services, client, upstream, screening);
  Task<> up = relay.carry(Sender::kClient);
  Task<> down = relay.carry(Sender::kServer);
  up.start();
  co_await down;
  co_await up;
  if (relay.error) {
    std::rethrow_exception(relay.error);
  }
}

}  // namespace egress
