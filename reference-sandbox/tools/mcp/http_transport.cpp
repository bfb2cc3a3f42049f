// An upstream behind streamable HTTP. Redirects are not followed: they would carry the token away.

#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "reference-sandbox/egress/tls/trust.h"
#include "reference-sandbox/tools/mcp/event_stream.h"
#include "reference-sandbox/tools/mcp/protocol.h"
#include "reference-sandbox/tools/mcp/transport.h"

namespace gateway {
namespace {

constexpr size_t kMostIdleLinks = 8;

/// A connection, with the latest response on it.
struct Link {
  explicit Link(Wire connected) : wire(std::move(connected)) {}

  void read_head(Deadline deadline) {
    do {
      response = {};
      parser = egress::Parser::create(egress::Parser::Kind::kResponse, response);
      while (!parser->has_head()) {
        wire.advance(*parser, deadline);
      }
    } while (response.status < 200 && Clock::now() < deadline);
  }

  /// An answer is used as soon as it is whole, so the end of its stream is read only now.
  bool can_be_reused() try {
    while (!parser->is_complete() && response.body.size() < kLargestReply) {
      wire.advance(*parser, Clock::now());
    }
    return parser->is_complete() && response.keep_alive && wire.is_quiet();
  } catch (const WireError&) {
    return false;
  }

  Wire wire;
  egress::Message response;
  std::unique_ptr<egress::Parser> parser;
};

class HttpTransport : public Transport {
 public:
  explicit HttpTransport(const UpstreamSettings& settings)
      : url_(*settings.url),
        host_(*egress::Host::parse(url_.host)),
        token_(settings.token),
        trust_(settings.roots) {}

  ~HttpTransport() override {
    try {
      if (!session_.empty()) {
        const Deadline deadline = Clock::now() + std::chrono::milliseconds(500);
        take_link(deadline)->wire.write(head("DELETE", 0, ""), deadline);
      }
    } catch (const std::exception&) {
      return;  // The upstream will let the session lapse.
    }
  }

  Json exchange(const std::string& request, const Json& id, Deadline deadline,
                const RequestOptions& options) override {
    auto link = send("POST", request, deadline, options);
    for (EventStream events;;) {
      if (auto response = read_response(*link, id, events, deadline)) {
        keep(std::move(link));
        return std::move(*response);
      }
      link = resume(events, deadline, options);
    }
  }

  void tell(const std::string& message, Deadline deadline) override {
    keep(send("POST", message, deadline, {}));
  }

  void agree_on(const std::string& version) override {
    const std::lock_guard lock(mutex_);
    version_ = version;
  }

 private:
  std::string head(std::string_view method, size_t length, const std::string& fields) {
    std::string text = common::concat(
        method, " ", url_.resource, " HTTP/1.1\r\nHost: ", url_.authority,
        "\r\nUser-Agent: sandcell-gateway\r\nAccept: application/json, text/event-stream\r\n"
        "Content-Type: application/json\r\nContent-Length: ",
        std::to_string(length), "\r\n", fields);
    const std::lock_guard lock(mutex_);
    for (const auto& [start, value] : {std::pair{"Authorization: Bearer ", &token_},
                                       {"Mcp-Session-Id: ", &session_},
                                       {"MCP-Protocol-Version: ", &version_}}) {
      text += value->empty() ? "" : common::concat(start, *value, "\r\n");
    }
    return text + "\r\n";
  }

  std::unique_ptr<Link> take_link(Deadline deadline) {
    std::unique_lock lock(mutex_);
    while (!idle_.empty()) {
      auto link = std::move(idle_.back());
      idle_.pop_back();
      if (link->can_be_reused()) {
        return link;
      }
    }
    auto session = url_.tls ? trust_.session_for(host_) : nullptr;
    lock.unlock();
    try {
      auto link = std::make_unique<Link>(Wire::connect(host_.name(), url_.port, deadline));
      if (session) {
        link->wire.start_tls(std::move(session), deadline);
      }
      return link;
    } catch (const WireError& error) {
      throw NotDelivered(error.what());
    }
  }

  void keep(std::unique_ptr<Link> link) {
    link->wire.is_cancelled = nullptr;
    link->response.body = std::string();
    const std::lock_guard lock(mutex_);
    if (idle_.size() < kMostIdleLinks) {
      idle_.push_back(std::move(link));
    }
  }

  std::unique_ptr<Link> send(std::string_view method, const std::string& message, Deadline deadline,
                             const RequestOptions& options) {
    auto link = take_link(deadline);
    link->wire.write(head(method, message.size(), options.fields) + message, deadline);
    link->wire.is_cancelled = options.is_cancelled;
    link->read_head(deadline);
    const int status = link->response.status;
    const std::lock_guard lock(mutex_);
    // The specification has 404 for a session that is over, and many servers say 400.
    if ((status == 404 || status == 400) && !session_.empty()) {
      session_.clear();
      version_.clear();
      is_initialised = false;
    }
    if (status < 200 || status >= 300) {
      const std::string cause = "it answered with HTTP status " + std::to_string(status);
      if (status >= 400 && status < 500) {
        throw Rejected(cause);
      }
      throw WireError(cause);
    }
    if (!is_initialised && link->response.headers.count("mcp-session-id") > 0) {
      session_ = link->response.headers.value("mcp-session-id");
    }
    return link;
  }

  /// Asks for the rest of a stream. The request itself is not sent again.
  std::unique_ptr<Link> resume(EventStream& events, Deadline deadline,
                               const RequestOptions& options) try {
    events.break_off();
    for (const Deadline due = Clock::now() + events.retry(); Clock::now() < due;) {
      if (options.is_cancelled && options.is_cancelled()) {
        throw Cancelled();
      }
      if (due >= deadline) {
        throw WireError("it did not answer in time");
      }
      std::this_thread::sleep_until(std::min(due, Clock::now() + kCancellationTick));
    }
    return send("GET", "", deadline,
                {"Last-Event-ID: " + events.last_id() + "\r\n", options.is_cancelled});
  } catch (const NotDelivered& error) {
    throw WireError(std::string("its stream broke off, and on resuming ") + error.what());
  }

  /// Nothing if the stream ends without it, and can be resumed.
  std::optional<Json> read_response(Link& link, const Json& id, EventStream& events,
                                    Deadline deadline) {
    const bool is_stream = common::lowercase(link.response.headers.value("content-type"))
                               .starts_with("text/event-stream");
    std::string& body = link.response.body;
    const auto can_resume = [&] {
      return is_stream && !events.last_id().empty() && Clock::now() < deadline;
    };
    for (size_t streamed = 0; !link.parser->is_complete();) {
      try {
        link.wire.advance(*link.parser, deadline);
      } catch (const Cancelled&) {
        throw;
      } catch (const WireError&) {
        if (!can_resume()) {
          throw;
        }
        break;
      }
      if (streamed + body.size() > kLargestReply) {
        throw WireError("it sent a reply of more than 16 MiB");
      }
      if (!is_stream) {
        continue;
      }
      streamed += body.size();
      for (const std::string& data : events.feed(std::exchange(body, {}))) {
        Json message = read_message(data);
        if (!overhear(message, deadline) && policy::member(message, "id") == id) {
          return std::make_optional(std::move(message));
        }
      }
    }
    if (can_resume()) {
      return std::nullopt;
    }
    Json message = is_stream ? Json() : read_message(body);
    if (policy::member(message, "id") != id) {
      throw WireError("its reply has no answer to the request");
    }
    return std::make_optional(std::move(message));
  }

  static Json read_message(const std::string& text) try {
    return parse_message(text, kMostReplyValues);
  } catch (const policy::BadJson& error) {
    throw WireError(std::string("its reply is refused, as ") + error.what());
  }

  Url url_;
  egress::Host host_;
  std::string token_;
  std::mutex mutex_;
  egress::UpstreamTrust trust_;
  std::string session_;
  std::string version_;
  std::vector<std::unique_ptr<Link>> idle_;
};

}  // namespace

std::unique_ptr<Transport> http_transport(const UpstreamSettings& settings) {
  return std::make_unique<HttpTransport>(settings);
}

}  // namespace gateway
