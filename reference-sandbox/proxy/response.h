#pragma once

#include <functional>

#include "reference-sandbox/egress/http/websocket.h"
#include "reference-sandbox/proxy/client.h"

namespace egress {

/// Throws the Refusal for a read from the upstream that brought nothing.
void check_upstream_read(Io result);

/// What a response must go through on its way to the client.
struct Screening {
  std::unique_ptr<credentials::ReplyFilter> filter;
  /// Where it comes from, if it is to be held until it has been vetted.
  const Destination* quarantined = nullptr;
  /// Called if the host says that the request's key is no good.
  std::function<void()> on_unauthorised;
  /// Only if the request asked for a WebSocket: throws a Refusal unless the client may send this.
  std::function<Task<>(WebSocketMessage&)> admit_message;
  uint64_t largest_message = 0;
};

/// Passes the response on piece by piece, as it arrives or once it is released. A redirect is a
/// response like any other. True if the client's connection can carry another request. Throws a
/// Refusal.
Task<bool> relay_response(Services& services, Client& client, const Message& request,
                          const Screening& screening, std::unique_ptr<Upstream> upstream);

}  // namespace egress
