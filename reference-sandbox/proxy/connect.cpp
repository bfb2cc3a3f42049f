#include "reference-sandbox/proxy/connect.h"

#include "common/text.h"
#include "reference-sandbox/egress/inspect.h"
#include "reference-sandbox/egress/tls/client_hello.h"
#include "reference-sandbox/proxy/opaque_tunnel.h"

namespace egress {
namespace {

const Rule& decide_connect(Services& services, Client& client, const Message& request) {
  if (client.tunnel) {
    throw Refusal(Reason::kProtocol, "a tunnel cannot carry another tunnel");
  }
  Subject& subject = client.subject;
  subject.endpoint = connect_target(request);
  subject.authority = request.target;
  const Rule& rule = rule_for_tunnel(services.policy, *subject.endpoint);
  subject.rule = rule.number;
  subject.tls = rule.tls;
  if (rule.tls == TlsMode::kTunnel && services.quarantine.applies_to(subject.endpoint->host)) {
    throw Refusal(Reason::kQuarantine, "downloads in an opaque tunnel cannot be vetted");
  }
  services.events.require_recorder();
  services.budget.requests.require(1);
  services.budget.download.require(1);
  return rule;
}

Task<> check_hello(Client& client, Deadline deadline) {
  client.expects = Client::Expects::kTlsHandshake;
  std::optional<ClientHello> hello;
  while (!(hello = parse_client_hello(client.stream.buffered()))) {
    co_await read_more(client, deadline);
  }
  check_server_name(*hello, client.tunnel->origin.endpoint.host);
}

Task<> terminate_tls(Services& services, Client& client, Deadline deadline) {
  Owned<SSL> session = services.authority.value().session_for(client.tunnel->origin.endpoint.host);
  client.expects = Client::Expects::kNothing;
  const Stall stall(client);
  const Io result = co_await client.stream.start_tls(std::move(session), deadline);
  if (result != Io::kDone) {
    throw Refusal(Reason::kProtocol, common::concat("the client's TLS handshake failed: ",
                                                    client.stream.tls_failure()));
  }
  client.stream.acknowledge_now();
  client.tunnel->origin.tls = true;
  client.expects = Client::Expects::kResponse;
}

Task<> pass_tls_through(Services& services, Client& client) {
  services.budget.requests.spend(1);
  const auto upstream = co_await services.upstreams.connect(
      client.tunnel->origin, client.tunnel->addresses, Upstreams::Use::kOpaque);
  if (upstream->peer) {
    client.subject.address = upstream->peer->address;
  }
  client.expects = Client::Expects::kNothing;
  co_await carry_opaque_tunnel(services, client, upstream->stream);
  services.events.tunnel_closed(client.subject);
}

}  // namespace

Task<bool> serve_connect(Services& services, Client& client, const Message& request) {
  const Rule& rule = decide_connect(services, client, request);
  // The name itself goes out, to a DNS server, so it is inspected first.
  co_await inspect(request, rule, services.scanners);
  const Endpoint endpoint = client.subject.endpoint.value();
  std::vector<Candidate> addresses = co_await services.upstreams.addresses_of(endpoint.host);
  check_addresses(services.policy, rule, addresses, client.subject);
  services.events.allowed(client.subject);
  client.tunnel = Tunnel{{endpoint, false}, std::move(addresses)};

  const auto patience = services.policy.timeouts.head;
  const Deadline deadline = after(patience);
  const Io written = co_await client.stream.write("HTTP/1.1 200 OK\r\n\r\n", patience);
  if (written == Io::kDone && client.stream.buffered().empty()) {
    const Stall stall(client);
    const Io result = co_await client.stream.fill(deadline);
    if (result == Io::kTimedOut) {
      throw Refusal(Reason::kSlowClient, "nothing arrived in the tunnel");
    }
  }
  if (!client.stream.buffered().starts_with(kTlsHandshakeRecord)) {
    co_return !client.stream.buffered().empty();
  }
  co_await check_hello(client, deadline);
  if (rule.tls == TlsMode::kTunnel) {
    co_await pass_tls_through(services, client);
    co_return false;
  }
  co_await terminate_tls(services, client, deadline);
  co_return true;
}

}  // namespace egress
