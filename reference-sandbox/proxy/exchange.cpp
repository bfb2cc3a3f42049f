#include "reference-sandbox/proxy/exchange.h"

#include <algorithm>
#include <array>

#include "common/text.h"
#include "reference-sandbox/egress/http/serialise.h"
#include "reference-sandbox/egress/http/whole_body.h"
#include "reference-sandbox/egress/inspect.h"
#include "reference-sandbox/proxy/response.h"

namespace egress {
namespace {

constexpr auto kIdempotentMethods =
    std::to_array<std::string_view>({"GET", "HEAD", "OPTIONS", "PUT", "DELETE"});

// An offer of h2c is only a preference, and is dropped with the other one-hop fields.
void refuse_upgrades(const Message& request) {
  for (const std::string& protocol : request.headers.items("upgrade")) {
    if (protocol != "h2c" && !asks_for_websocket(request)) {
      throw Refusal(Reason::kProtocol, "no upgrade but to WebSocket can be inspected");
    }
  }
}

class Exchange {
 public:
  Exchange(Services& services, Client& client, Message& request)
      : services_(services),
        client_(client),
        request_(request),
        destination_(destination_of(
            request, client.tunnel ? std::optional(client.tunnel->origin) : std::nullopt)),
        credentials_(broker().presented_in(request)),
        rule_(decide()),
        memory_(services.upload_memory) {}

  // The order is the point: the name is not looked up, and nothing is sent, until all of the
  // request has been inspected.
  Task<bool> run(Parser& parser) {
    if (!parser.is_complete()) {
      co_await read_body(parser);
    }
    co_await inspect(request_, rule_, services_.scanners);
    for (const credentials::Credential* credential : credentials_) {
      co_await services_.renewal.renew_if_due(*credential, broker(), services_.events);
    }
    const Screening screening = prepare_request();
    const UpstreamProxy* proxy = services_.policy.proxy_for(destination_.origin.endpoint.host);
    const std::string head = upstream_head(
        request_, destination_,
        proxy != nullptr && !destination_.origin.tls ? &proxy->authorization : nullptr);
    co_await find_route();
    commit(head.size() + request_.body.size());
    co_await send(head);
    std::string().swap(request_.body);
    memory_.reset();
    co_return co_await relay_response(services_, client_, request_, screening,
                                      std::move(upstream_));
  }

 private:
  [[nodiscard]] credentials::Broker& broker() const { return *services_.broker; }

  void noting_refusal(const credentials::Credential& credential, const auto& check) {
    try {
      check();
    } catch (const Refusal& refusal) {
      services_.events.credential(credential.name, client_.subject, &refusal);
      throw;
    }
  }

  /// A slow body or a slow host must not carry a handle past its expiry or revocation.
  void check_credentials_again() {
    for (const credentials::Credential* credential : credentials_) {
      noting_refusal(*credential, [&] { broker().check_in_force(*credential); });
    }
  }

  /// Puts the secrets in, and asks for a response that can be examined if it has to be.
  Screening prepare_request() {
    const Host& host = destination_.origin.endpoint.host;
    Screening screening{.filter = broker().filter_for(host, request_)};
    if (screening.filter) {
      screening.filter->prepare(request_);
    }
    screening.on_unauthorised = [this] {
      for (const credentials::Credential* credential : credentials_) {
        services_.renewal.hasten(*credential);
      }
    };
    if (asks_for_websocket(request_)) {
      screening.admit_message = [this](WebSocketMessage& message) {
        return admit_message(message);
      };
      screening.largest_message = rule_.max_upload;
    }
    if (services_.quarantine.applies_to(host)) {
      if (screening.admit_message) {
        throw Refusal(Reason::kQuarantine, "downloads in a WebSocket cannot be vetted");
      }
      services_.quarantine.require_vetter();
      screening.quarantined = &destination_;
      ask_for_whole_body(request_);
    }
    for (const credentials::Credential* credential : credentials_) {
      broker().add_secret(*credential, request_);
    }
    return screening;
  }

  /// Each message is inspected, charged and recorded as a request of its own would be.
  Task<> admit_message(WebSocketMessage& message) {
    Message upload{.body = std::move(message.payload)};
    co_await inspect(upload, rule_, services_.scanners);
    message.payload = std::move(upload.body);
    if (message.opcode < Opcode::kClose) {
      commit(message.payload.size());
    } else {
      check_credentials_again();
      services_.budget.upload.spend(message.payload.size());
    }
  }

  const Rule& decide() {
    Subject& subject = client_.subject;
    subject.endpoint = destination_.origin.endpoint;
    subject.path = destination_.path();
    subject.is_websocket = asks_for_websocket(request_);
    if (!client_.tunnel) {
      subject.authority = destination_.authority;
    }
    for (const credentials::Credential* credential : credentials_) {
      noting_refusal(*credential, [&] { broker().check(*credential, request_, destination_); });
    }
    const Rule& rule = rule_for_request(services_.policy, destination_.origin.endpoint,
                                        operation_of(request_, destination_));
    subject.rule = rule.number;
    refuse_upgrades(request_);
    services_.events.require_recorder();
    services_.budget.requests.require(1);
    services_.budget.download.require(1);
    return rule;
  }

  void check_size(uint64_t size) const {
    if (size > rule_.max_upload) {
      throw Refusal(Reason::kTooLarge, common::concat("the body is larger than max_upload, ",
                                                      common::format_bytes(rule_.max_upload)));
    }
  }

  Task<> read_body(Parser& parser) {
    check_size(request_.content_length.value_or(0));
    const Timeouts& timeouts = services_.policy.timeouts;
    Stream& stream = client_.stream;
    if (!request_.is_http_1_0 &&
        equal_ignoring_case(request_.headers.value("expect"), "100-continue")) {
      co_await stream.write("HTTP/1.1 100 Continue\r\n\r\n", timeouts.head);
    }
    for (const Deadline deadline = after(timeouts.body);;) {
      stream.consume(parser.feed(stream.buffered()));
      check_size(request_.body.size());
      memory_->grow_to(request_.body.size());
      if (parser.is_complete()) {
        co_return;
      }
      co_await read_more(client_, deadline);
    }
  }

  [[nodiscard]] bool can_be_repeated() const {
    return std::ranges::find(kIdempotentMethods, request_.method) != kIdempotentMethods.end();
  }

  // The server may close an idle connection just as it is reused, so a request that cannot be sent
  // twice takes only one that was in use a moment ago.
  Task<> find_route() {
    upstream_ = services_.upstreams.take_idle(destination_.origin,
                                              std::chrono::seconds(can_be_repeated() ? 30 : 1));
    if (upstream_) {
      addresses_.assign(upstream_->peer ? 1 : 0, upstream_->peer.value_or(Candidate{}));
    } else if (client_.tunnel) {
      addresses_ = client_.tunnel->addresses;
    } else {
      addresses_ = co_await services_.upstreams.addresses_of(destination_.origin.endpoint.host);
    }
    check_addresses(services_.policy, rule_, addresses_, client_.subject);
  }

  void commit(uint64_t size) {
    check_credentials_again();
    Budget& budget = services_.budget;
    budget.requests.require(1);
    budget.upload.spend(size);
    budget.requests.spend(1);
    client_.subject.bytes_up = size;
    for (const credentials::Credential* credential : credentials_) {
      services_.events.credential(credential->name, client_.subject, nullptr);
    }
    services_.events.allowed(client_.subject);
  }

  /// Returns once the response has begun to arrive.
  Task<> send(const std::string& head) {
    Io result = Io::kEnded;
    if (upstream_) {
      result = co_await try_sending(head);
    }
    if (!upstream_ || (result != Io::kDone && result != Io::kTimedOut && can_be_repeated())) {
      upstream_ = co_await services_.upstreams.connect(destination_.origin, addresses_);
      result = co_await try_sending(head);
    }
    check_upstream_read(result);
  }

  Task<Io> try_sending(const std::string& head) {
    const auto patience = services_.policy.timeouts.idle;
    Stream& stream = upstream_->stream;
    check_credentials_again();
    Io result = co_await stream.write(head, patience);
    if (result == Io::kDone) {
      result = co_await stream.write(request_.body, patience);
    }
    // A server that stops reading may still have said why.
    if (result != Io::kTimedOut) {
      result = co_await stream.fill(after(patience));
    }
    co_return result;
  }

  Services& services_;
  Client& client_;
  Message& request_;
  Destination destination_;
  /// Those whose handles the request has.
  std::vector<const credentials::Credential*> credentials_;
  const Rule& rule_;
  std::optional<UploadMemory::Share> memory_;
  std::vector<Candidate> addresses_;
  std::unique_ptr<Upstream> upstream_;
};

}  // namespace

Task<bool> exchange(Services& services, Client& client, Message& request, Parser& parser) {
  Exchange steps(services, client, request);
  co_return co_await steps.run(parser);
}

}  // namespace egress
