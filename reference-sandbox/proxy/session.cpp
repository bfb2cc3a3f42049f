#include "reference-sandbox/proxy/session.h"

#include "common/text.h"
#include "reference-sandbox/egress/http/serialise.h"
#include "reference-sandbox/egress/http/websocket.h"
#include "reference-sandbox/proxy/connect.h"
#include "reference-sandbox/proxy/exchange.h"

namespace egress {
namespace {

constexpr auto kLingerTime = std::chrono::seconds(2);
constexpr std::string_view kTlsAccessDenied{"\x15\x03\x03\x00\x02\x02\x31", 7};

/// Of the last request, only the connection and its tunnel still apply.
void begin_request(Client& client) {
  Subject next{.connection = client.subject.connection};
  if (client.tunnel) {
    next.endpoint = client.tunnel->origin.endpoint;
    next.authority = std::move(client.subject.authority);
    next.tls = client.tunnel->origin.tls ? std::optional(TlsMode::kTerminate) : std::nullopt;
  }
  client.subject = std::move(next);
}

/// False if the client has nothing more to ask. Between requests that is no fault.
Task<bool> await_request(Client& client, const Timeouts& timeouts, bool is_first) {
  if (!client.stream.buffered().empty()) {
    co_await client.stream.socket().loop().yield();
    co_return true;
  }
  const Stall stall(client);
  const Io result = co_await client.stream.fill(after(is_first ? timeouts.head : timeouts.idle));
  if (result == Io::kTimedOut && is_first) {
    throw Refusal(Reason::kSlowClient, "no request arrived");
  }
  co_return result == Io::kDone;
}

Task<bool> serve_request(Services& services, Client& client) {
  Message request;
  const auto parser = Parser::create(Parser::Kind::kRequest, request);
  const Deadline deadline = after(services.policy.timeouts.head);
  client.stream.consume(parser->feed(client.stream.buffered()));
  while (!parser->has_head()) {
    co_await read_more(client, deadline);
    client.stream.consume(parser->feed(client.stream.buffered()));
  }
  client.subject.method = request.method;
  if (equal_ignoring_case(request.method, "CONNECT")) {
    co_return co_await serve_connect(services, client, request);
  }
  co_return co_await exchange(services, client, request, *parser);
}

Task<> serve_requests(Services& services, Client& client) {
  for (bool is_first = true, more = true; more; is_first = false) {
    begin_request(client);
    more = co_await await_request(client, services.policy.timeouts, is_first);
    if (more) {
      more = co_await serve_request(services, client);
    }
  }
  client.stream.end_output();
}

Task<> send_refusal(Client& client, const Refusal& refusal) {
  Stream& stream = client.stream;
  if (client.expects == Client::Expects::kNothing) {
    stream.reset_on_close();
    co_return;
  }
  const std::string answer =
      client.expects == Client::Expects::kResponse ? refusal_response(refusal)
      : client.expects == Client::Expects::kFrame  ? refusal_frame(refusal.what())
                                                   : std::string(kTlsAccessDenied);
  const Stall stall(client);
  Io result = co_await stream.write(answer, kLingerTime);
  stream.end_output();
  // Closing with unread input would reset the connection before the client has read the answer.
  for (const Deadline deadline = after(kLingerTime); result == Io::kDone;) {
    stream.consume(stream.buffered().size());
    result = co_await stream.fill(deadline);
  }
}

}  // namespace

Task<> serve_client(Services& services, Client& client) {
  std::optional<Refusal> refusal;
  try {
    co_await serve_requests(services, client);
  } catch (const Refusal& thrown) {
    refusal = thrown;
  } catch (const std::exception& error) {
    refusal.emplace(Reason::kUnavailable, common::printable_line(error.what()));
  }
  if (refusal) {
    services.events.refused(client.subject, *refusal);
    co_await send_refusal(client, *refusal);
  }
}

}  // namespace egress
