#include "reference-sandbox/proxy/response.h"

#include "reference-sandbox/egress/http/parser.h"
#include "reference-sandbox/egress/http/serialise.h"
#include "reference-sandbox/egress/http/whole_body.h"
#include "reference-sandbox/proxy/websocket_relay.h"

namespace egress {
namespace {

constexpr int kMostInterimResponses = 16;
constexpr int kUnauthorised = 401;

class ResponseRelay {
 public:
  ResponseRelay(Services& services, Client& client, const Message& request,
                const Screening& screening, Stream& upstream)
      : services_(services),
        client_(client),
        request_(request),
        screening_(screening),
        upstream_(upstream) {}

  Task<bool> run() {
    co_await read_final_head();
    if (response_.status == kUnauthorised) {
      screening_.on_unauthorised();
    }
    if (screening_.admit_message && response_.status < 300) {
      co_await switch_to_websocket();
      co_return false;
    }
    const bool has_body = !parser_->is_complete();
    if (has_body) {
      services_.budget.download.require(response_.content_length.value_or(0));
    }
    if (screening_.filter) {
      if (has_body) {
        screening_.filter->check_searchable(response_);
      }
      screening_.filter->mask_head(response_);
    }
    if (has_body && screening_.quarantined != nullptr) {
      co_return co_await relay_when_released();
    }
    co_return co_await relay_as_it_arrives();
  }

  [[nodiscard]] bool upstream_is_reusable() const {
    return !screening_.admit_message && parser_->is_complete() && response_.keep_alive &&
           upstream_.buffered().empty();
  }

 private:
  // The request was allowed as an upload, so it does not get to be a download instead.
  Task<> switch_to_websocket() {
    if (response_.status != kSwitchingProtocols ||
        response_.headers.count("sec-websocket-extensions") > 0 ||
        !equal_ignoring_case(response_.headers.value("upgrade"), "websocket")) {
      throw Refusal(Reason::kUpstream, "the host did not open a plain WebSocket");
    }
    if (screening_.filter) {
      screening_.filter->mask_head(response_);
    }
    const std::string head = client_head(response_, {});
    const bool delivered = co_await deliver(head);
    if (delivered) {
      co_await relay_websocket(services_, client_, upstream_, screening_);
    }
  }

  Task<bool> relay_as_it_arrives() {
    const bool length_known = response_.content_length || parser_->is_complete();
    const Delivery delivery{
        .chunked = !length_known && !request_.is_http_1_0,
        .keep_alive = request_.keep_alive && (length_known || !request_.is_http_1_0)};
    for (std::string out = client_head(response_, delivery);;) {
      append_body(out, delivery);
      services_.budget.download.spend(out.size());
      const bool delivered = co_await deliver(out);
      if (!delivered || parser_->is_complete()) {
        client_.expects = Client::Expects::kResponse;
        co_return delivered&& delivery.keep_alive;
      }
      std::string().swap(out);
      co_await read_upstream();
    }
  }

  // The body of a redirect or an error is not the file that was asked for. It is dropped, so that
  // the client still learns the status.
  Task<bool> relay_when_released() {
    const bool is_file = response_.status / 100 == 2;
    if (is_file) {
      require_whole_body(response_);
    } else {
      response_.headers.remove("content-encoding");
    }
    Quarantine::Download download(services_.quarantine);
    co_await read_into(download);
    if (is_file) {
      co_await download.vet(*screening_.quarantined, response_);
    }
    const uint64_t size = is_file ? download.size() : 0;
    response_.content_length = size;
    std::string out = client_head(response_, {.chunked = false, .keep_alive = request_.keep_alive});
    services_.budget.download.spend(out.size());
    bool delivered = co_await deliver(out);
    for (uint64_t offset = 0; delivered && offset < size; offset += out.size()) {
      out = download.piece_at(offset);
      delivered = co_await deliver(out);
    }
    client_.expects = Client::Expects::kResponse;
    co_return delivered&& request_.keep_alive;
  }

  Task<> read_into(Quarantine::Download& download) {
    download.expect_size(response_.content_length.value_or(0));
    for (;;) {
      const std::string piece = take_body();
      services_.budget.download.spend(piece.size());
      download.append(piece);
      if (parser_->is_complete()) {
        co_return;
      }
      co_await read_upstream();
    }
  }

  /// False if the client has gone.
  Task<bool> deliver(std::string_view bytes) {
    client_.expects = Client::Expects::kNothing;
    const Stall stall(client_);
    const Io written = co_await client_.stream.write(bytes, services_.policy.timeouts.idle);
    if (written == Io::kTimedOut) {
      throw Refusal(Reason::kSlowClient, "the client stopped reading the response");
    }
    co_return written == Io::kDone;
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
      if (response_.status == kSwitchingProtocols && screening_.admit_message) {
        break;
      }
      if (response_.status == kSwitchingProtocols || interim > kMostInterimResponses) {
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

  std::string take_body() {
    upstream_.consume(parser_->feed(upstream_.buffered()));
    std::string body = std::exchange(response_.body, std::string());
    if (screening_.filter) {
      return screening_.filter->mask_body(body, parser_->is_complete());
    }
    return body;
  }

  void append_body(std::string& out, Delivery delivery) {
    std::string body = take_body();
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
  const Screening& screening_;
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
                          const Screening& screening, std::unique_ptr<Upstream> upstream) {
  ResponseRelay relay(services, client, request, screening, upstream->stream);
  const bool keep_alive = co_await relay.run();
  if (relay.upstream_is_reusable()) {
    services.upstreams.keep_idle(std::move(upstream));
  }
  co_return keep_alive;
}

}  // namespace egress
