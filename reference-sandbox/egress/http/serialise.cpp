#include "reference-sandbox/egress/http/serialise.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "common/text.h"
#include "reference-sandbox/egress/http/websocket.h"

namespace egress {
namespace {

constexpr auto kHopFields = std::to_array<std::string_view>(
    {"connection", "keep-alive", "proxy-connection", "proxy-authorization", "proxy-authenticate",
     "te", "trailer", "transfer-encoding", "upgrade", "content-length"});

// The forwarding fields would let a client pick another site behind the allowed one's front end,
// and an extension would compress a WebSocket's messages.
constexpr auto kReplacedRequestFields =
    std::to_array<std::string_view>({"host", "expect", "http2-settings", "forwarded",
                                     "x-forwarded-host", "x-host", "sec-websocket-extensions"});

constexpr const char* kUpgradeFields = "Connection: Upgrade\r\nUpgrade: websocket\r\n";

bool is_among(const auto& names, std::string_view name) {
  return std::ranges::any_of(
      names, [name](std::string_view each) { return equal_ignoring_case(each, name); });
}

void append_fields(std::string& out, const Fields& fields, bool is_request) {
  const std::vector<std::string> named_by_peer = fields.items("connection");
  for (const auto& [name, value] : fields) {
    if (!is_among(kHopFields, name) && !is_among(named_by_peer, name) &&
        !(is_request && is_among(kReplacedRequestFields, name))) {
      out.append(name).append(": ").append(value).append("\r\n");
    }
  }
}

void append_length(std::string& out, uint64_t length) {
  out.append("Content-Length: ").append(std::to_string(length)).append("\r\n");
}

std::string_view status_line_of(Reason reason) {
  switch (reason) {
    case Reason::kMalformed:
    case Reason::kOddHost:
      return "400 Bad Request";
    case Reason::kSlowClient:
      return "408 Request Timeout";
    case Reason::kUpstream:
      return "502 Bad Gateway";
    case Reason::kUnavailable:
      return "503 Service Unavailable";
    case Reason::kUpstreamTimeout:
      return "504 Gateway Timeout";
    default:
      return "403 Forbidden";
  }
}

}  // namespace

std::string upstream_head(const Message& request, const Destination& destination,
                          const std::string* proxy_fields) {
  const auto& [host, port] = destination.origin.endpoint;
  const std::string authority =
      host.in_url() + (port != destination.origin.default_port() ? ":" + std::to_string(port) : "");
  std::string out =
      common::concat(request.method, " ", proxy_fields != nullptr ? "http://" + authority : "",
                     destination.resource, " HTTP/1.1\r\nHost: ", authority, "\r\n",
                     proxy_fields != nullptr ? *proxy_fields : "",
                     asks_for_websocket(request) ? kUpgradeFields : "");
  append_fields(out, request.headers, true);
  if (request.chunked || request.content_length) {
    append_length(out, request.body.size());
  }
  return out += "\r\n";
}

std::string client_head(const Message& response, Delivery delivery) {
  std::string out = common::concat("HTTP/1.1 ", std::to_string(response.status), " ",
                                   response.status_text, "\r\n");
  append_fields(out, response.headers, false);
  if (response.status == kSwitchingProtocols) {
    return out.append(kUpgradeFields).append("\r\n");
  }
  if (delivery.chunked) {
    out += "Transfer-Encoding: chunked\r\n";
  } else if (response.content_length) {
    append_length(out, *response.content_length);
  }
  return out +=
         delivery.keep_alive ? "Connection: keep-alive\r\n\r\n" : "Connection: close\r\n\r\n";
}

void append_chunk(std::string& out, std::string_view bytes) {
  if (!bytes.empty()) {
    std::array<char, 16> size{};
    out.append(size.data(), std::to_chars(size.begin(), size.end(), bytes.size(), 16).ptr);
    out.append("\r\n").append(bytes).append("\r\n");
  }
}

int status_of(Reason reason) { return std::stoi(std::string(status_line_of(reason))); }

std::string refusal_response(const Refusal& refusal) {
  const std::string body = common::concat("sandcell-proxy: ", refusal.what(), "\n");
  std::string out =
      common::concat("HTTP/1.1 ", status_line_of(refusal.reason()),
                     "\r\nContent-Type: text/plain\r\nConnection: close\r\nX-Sandcell-Refusal: ",
                     common::name_of(refusal.reason()), "\r\n");
  append_length(out, body.size());
  return out.append("\r\n").append(body);
}

}  // namespace egress
