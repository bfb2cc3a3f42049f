#include "reference-sandbox/egress/response.h"

#include "reference-sandbox/egress/http/parser.h"
#include "reference-sandbox/egress/http/serialise.h"

namespace egress {
namespace {

constexpr int kMostInterimResponses = 16;

class ResponseRelay {
 public:
  ResponseRelay(Services& services, Client& client, const Message& request, Stream& upstream)
      : services_(services), client_(client), request_(request), upstream_(upstream) {}

  Task<bool> run() {
    co_await read_final_head();
    const bool length_known = response_.content_length || parser_->is_complete();
    const Delivery delivery{
        .chunked = !length_known && !request_.is_http_1_0,
        .keep_alive = request_.keep_alive && (length_known || !request_.is_http_1_0)};
    if (!parser_->is_complete()) {
      services_.budget.download.require(response_.content_length.value_or(0));
    }
    for (std::string out = client_head(response_, delivery);;) {
      take_body(out, delivery);
      services_.budget.download.spend(out.size());
      client_.expects = Client::Expects::kNothing;
      const Io written = co_await deliver(out);
      if (written == Io::kTimedOut) {
        throw Refusal(Reason::kSlowClient, "the client stopped reading the response");
      }
      if (written != Io::kDone || parser_->is_complete()) {
        client_.expects = Client::Expects::kResponse;
        co_return written == Io::kDone&& delivery.keep_alive;
      }
      std::string().swap(out);
      co_await read_upstream();
    }
  }

  [[nodiscard]] bool upstream_is_reusable() const {
    return parser_->is_complete() && response_.keep_alive && upstream_.buffered().empty();
  }

 private:
  Task<Io> deliver(std::string_view bytes) {
    const Stall stall(client_);
    co_return co_await client_.stream.write(bytes, services_.policy.timeouts.idle);
  }

  Task<> read_upstream() {
    upstream_.acknowledge_now();
    const Io result = co_await upstream_.fill(after(services_.policy.timeouts.idle));
    if (result == Io::kEnded && parser_->has_head()) {
      parser_->feed_end();
    } else {
      check_upstream_read(result);
    }
  }

  Task<> read_final_head() {
    const auto kind =
        request_.method == "HEAD" ? Parser::Kind::kResponseToHead : Parser::Kind::kResponse;
    for (int interim = 0; response_.status < 200; ++interim) {
      if (response_.status == 101 || interim > kMostInterimResponses) {
        throw Refusal(Reason::kUpstream, "the host switched protocols or never gave an answer");
      }
      response_ = Message();
      parser_ = Parser::create(kind, response_);
      upstream_.consume(parser_->feed(upstream_.buffered()));
      while (!parser_->has_head()) {
        co_await read_upstream();
        upstream_.consume(parser_->feed(upstream_.buffered()));
      }
    }
  }

  void take_body(std::string& out, Delivery delivery) {
    upstream_.consume(parser_->feed(upstream_.buffered()));
    std::string body = std::exchange(response_.body, std::string());
    if (delivery.chunked) {
      append_chunk(out, body);
      out += parser_->is_complete() ? "0\r\n\r\n" : "";
    } else if (out.empty()) {
      out = std::move(body);
    } else {
      out += body;
    }
  }

  Services& services_;
  Client& client_;
  const Message& request_;
  Stream& upstream_;
  Message response_;
  std::unique_ptr<Parser> parser_;
};

}  // namespace

void check_upstream_read(Io result) {
  if (result == Io::kTimedOut) {
    throw Refusal(Reason::kUpstreamTimeout, "the host took too long to answer");
  }
  if (result != Io::kDone) {
    throw Refusal(Reason::kUpstream, "the host closed the connection too early");
  }
}

Task<bool> relay_response(Services& services, Client& client, const Message& request,
                          std::unique_ptr<Upstream> upstream) {
  ResponseRelay relay(services, client, request, upstream->stream);
  const bool keep_alive = co_await relay.run();
  if (relay.upstream_is_reusable()) {
    services.upstreams.keep_idle(std::move(upstream));
  }
  co_return keep_alive;
}

}  // namespace egress
