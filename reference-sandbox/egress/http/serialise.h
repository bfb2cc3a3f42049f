#pragma once

#include "reference-sandbox/egress/http/destination.h"
#include "reference-sandbox/egress/refusal.h"

// Nothing is passed on as it came: each head is written anew, with the proxy's own framing and
// without the fields that concern only one hop.

namespace egress {

/// For a request whose whole body is at hand.
/// `proxy_fields` is given, if only empty, for one that is handed to another proxy.
std::string upstream_head(const Message& request, const Destination& destination,
                          const std::string* proxy_fields = nullptr);

/// How the body of a response travels to the client.
struct Delivery {
  bool chunked;
  bool keep_alive;
};
std::string client_head(const Message& response, Delivery delivery);

/// Appends nothing for no bytes, since an empty chunk would end the body.
void append_chunk(std::string& out, std::string_view bytes);

int status_of(Reason reason);
std::string refusal_response(const Refusal& refusal);

}  // namespace egress
