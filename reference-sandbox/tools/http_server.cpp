#include "reference-sandbox/tools/http_server.h"

#include <sys/socket.h>

#include <nlohmann/json.hpp>
#include <semaphore>
#include <thread>

#include "common/random.h"
#include "common/socket_address.h"

namespace gateway {
namespace {

using common::concat;
using namespace std::chrono_literals;

/// With the size of a message, this bounds the memory that a workload can take up outside its cell.
constexpr ptrdiff_t kMostConnections = 64;
constexpr auto kIdleTime = 2min;
constexpr auto kTransferTime = 30s;

struct HttpReply {
  std::string status;
  std::string body;
  std::string session;
};

HttpReply http_refusal(std::string status, const std::string& reason) {
  return {std::move(status),
          policy::canonical(rpc_error(nullptr, RpcError::InvalidRequest, reason))};
}

std::optional<HttpReply> objection_to_head(const egress::Message& request,
                                           const std::string& own_origin) {
  const egress::Fields& headers = request.headers;
  // A page that a browser in the cell has loaded must not get at the task's tools.
  if (headers.count("origin") > 1 ||
      (headers.count("origin") == 1 && headers.value("origin") != own_origin)) {
    return http_refusal("403 Forbidden", "web pages may not call the gateway");
  }
  if (request.target.substr(0, request.target.find('?')) != "/mcp") {
    return http_refusal("404 Not Found", "the gateway is at /mcp");
  }
  if (request.method != "POST") {
    return http_refusal("405 Method Not Allowed", "the gateway takes only POST");
  }
  if (!common::lowercase(headers.value("content-type")).starts_with("application/json")) {
    return http_refusal("415 Unsupported Media Type", "send Content-Type: application/json");
  }
  if (const auto version = headers.value("mcp-protocol-version");
      !version.empty() && !speaks_version(version)) {
    return http_refusal(
        "400 Bad Request",
        concat("the newest version of MCP that the gateway speaks is ", kProtocolVersions.front()));
  }
  return std::nullopt;
}

HttpReply reply_to(Gateway& gateway, const egress::Message& request, const Wire& wire) {
  const Caller caller{std::string(request.headers.value("mcp-session-id")),
                      [&wire] { return !wire.peer_has_left(); }};
  const Json response = gateway.answer(request.body, caller);
  if (response.is_null()) {
    return {"202 Accepted"};
  }
  const bool is_understood = response.is_array() || !policy::member(response, "id").is_null();
  const bool starts_session = policy::member(response, "result").contains("serverInfo");
  return {is_understood ? "200 OK" : "400 Bad Request", policy::canonical(response),
          starts_session ? common::random_hex(16) : ""};
}

void send_reply(Wire& wire, const HttpReply& reply, bool keeps_alive) {
  wire.write(
      concat("HTTP/1.1 ", reply.status, "\r\nAllow: POST\r\nContent-Type: application/json\r\n",
             reply.session.empty() ? "" : concat("Mcp-Session-Id: ", reply.session, "\r\n"),
             keeps_alive ? "" : "Connection: close\r\n",
             "Content-Length: ", std::to_string(reply.body.size()), "\r\n\r\n", reply.body),
      Clock::now() + kTransferTime);
}

/// Whether the connection is good for another.
bool serve_request(Gateway& gateway, Wire& wire, const std::string& own_origin) {
  if (wire.input.empty() && !wire.fill(Clock::now() + kIdleTime)) {
    return false;
  }
  const Deadline deadline = Clock::now() + kTransferTime;
  egress::Message request;
  const auto parser = egress::Parser::create(egress::Parser::Kind::kRequest, request);
  while (!parser->has_head()) {
    wire.advance(*parser, deadline);
  }
  if (!request.headers.value("expect").empty()) {
    wire.write("HTTP/1.1 100 Continue\r\n\r\n", deadline);
  }
  // An overlong body is read and dropped, or the client would not get to hear why.
  bool is_too_large = false;
  while (!parser->is_complete()) {
    wire.advance(*parser, deadline);
    if (request.body.size() > kLargestRequest) {
      is_too_large = true;
      request.body.clear();
    }
    if (Clock::now() >= deadline) {
      return false;
    }
  }
  const auto objection =
      is_too_large ? http_refusal("413 Content Too Large", "a message may have up to 4 MiB")
                   : objection_to_head(request, own_origin);
  send_reply(wire, objection ? *objection : reply_to(gateway, request, wire), request.keep_alive);
  return request.keep_alive;
}

void serve_connection(Gateway& gateway, common::UniqueFd connection,
                      const std::string& own_origin) {
  try {
    Wire wire(std::move(connection));
    while (serve_request(gateway, wire, own_origin)) {
    }
  } catch (const std::exception&) {
    return;  // The client sees its connection close.
  }
}

}  // namespace

void serve_http(Gateway& gateway, const common::UniqueFd& listener) {
  const std::string own_origin =
      "http://127.0.0.1:" +
      std::to_string(common::SocketAddress::local_end_of(listener.get()).port());
  std::counting_semaphore<kMostConnections> room(kMostConnections);
  for (;;) {
    room.acquire();
    try {
      auto connection =
          common::own(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept a client");
      std::thread([&, own = std::move(connection)]() mutable {
        serve_connection(gateway, std::move(own), own_origin);
        room.release();
      }).detach();
    } catch (const std::exception&) {
      room.release();
      std::this_thread::sleep_for(50ms);  // Out of descriptors or threads, for now.
    }
  }
}

}  // namespace gateway
