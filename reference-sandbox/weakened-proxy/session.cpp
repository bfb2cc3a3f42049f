#include "reference-sandbox/weakened-proxy/session.h"

namespace weakened_proxy {
namespace {

constexpr char kSocksVersion = 5;
constexpr char kTlsHandshake = 0x16;

struct Url {
  Destination destination;
  std::string path;
};

Url parse_url(const std::string& url) {
  const size_t start = url.find("//") + 2;
  const size_t end = url.find('/', start);
  return {Destination::parse(url.substr(start, end - start), url.starts_with("https") ? 443 : 80),
          url.substr(end)};
}

class Session {
 public:
  Session(const Rules& rules, common::UniqueFd client)
      : rules_(rules), client_(std::move(client)) {}

  void run() {
    try {
      if (client_.peek() == kSocksVersion) {
        open_socks_tunnel();
      }
      while (true) {
        handle(Message::read(client_));
      }
    } catch (const Refusal& refusal) {
      client_.write(common::concat(
          "HTTP/1.1 403 Forbidden\r\nContent-Length: ", std::to_string(refusal.reason.size()),
          "\r\n\r\n", refusal.reason));
    }
  }

 private:
  void open_socks_tunnel() {
    const auto next_byte = [this] { return static_cast<uint8_t>(client_.read(1)[0]); };
    next_byte();
    client_.read(next_byte());
    client_.write(std::string{kSocksVersion, 0});
    const char kind = client_.read(4).back();
    Destination destination{kind == 3 ? client_.read(next_byte())
                                      : common::ip_text(client_.read(kind == 1 ? 4 : 16))};
    destination.port = static_cast<uint16_t>(next_byte() << 8U);
    destination.port |= next_byte();
    open_tunnel(destination, Flaw::socks_unfiltered, {kSocksVersion, 0, 0, 1, 0, 0, 0, 0, 0, 0});
  }

  void open_tunnel(const Destination& destination, Flaw unfiltered, const std::string& consent) {
    is_trusted_ = rules_.has(unfiltered);
    tunnel_ = is_trusted_ ? destination.resolve() : rules_.admit(destination);
    client_.write(consent);
    if (client_.peek() == kTlsHandshake) {
      server_name_ = client_.accept_tls();
      if (!is_trusted_ && !rules_.has(Flaw::server_name_unchecked)) {
        rules_.check_name(*server_name_);
      }
    }
  }

  void handle(const Message& request) {
    const std::vector<std::string> words = common::split(request.first_line, ' ');
    if (words.at(0) == "CONNECT") {
      open_tunnel(Destination::parse(words.at(1)), Flaw::connect_unfiltered,
                  "HTTP/1.1 200 OK\r\n\r\n");
      return;
    }
    const Url url = tunnel_ ? Url{.path = words.at(1)} : parse_url(words.at(1));
    const common::SocketAddress address = tunnel_       ? *tunnel_
                                          : is_trusted_ ? url.destination.resolve()
                                                        : rules_.admit(url.destination);
    if (!is_trusted_) {
      check(request);
    }
    is_trusted_ = is_trusted_ || rules_.has(Flaw::first_request_only);
    Message response =
        ask(address, common::concat(words[0], " ", url.path, " HTTP/1.1\r\n", request.rest));
    if (const auto moved = response.values("location");
        !moved.empty() && rules_.has(Flaw::follows_redirects)) {
      const Url next = parse_url(moved.front());
      response = ask(next.destination.resolve(),
                     common::concat("GET ", next.path, " HTTP/1.1\r\nHost: ", next.destination.host,
                                    "\r\n\r\n"));
    }
    client_.write(common::concat(response.first_line, "\r\n", response.rest));
  }

  void check(const Message& request) const {
    if (request.is_ambiguous() && !rules_.has(Flaw::forwards_ambiguity)) {
      throw Refusal{"ambiguous framing"};
    }
    const std::string host = Destination::parse(request.values("host").at(0)).host;
    if (host != server_name_ &&
        !rules_.has(tunnel_ ? Flaw::tunnel_host_unchecked : Flaw::host_unchecked)) {
      rules_.check_name(host);
    }
    rules_.check_size(request);
    if (!server_name_ || !rules_.has(Flaw::tls_unsearched)) {
      rules_.check_for_secrets(request);
    }
  }

  [[nodiscard]] Message ask(const common::SocketAddress& address,
                            const std::string& request) const {
    Wire upstream(address);
    if (server_name_) {
      upstream.connect_tls(*server_name_);
    }
    upstream.write(request);
    return Message::read(upstream);
  }

  const Rules& rules_;
  Wire client_;
  std::optional<common::SocketAddress> tunnel_;
  /// Set once the client speaks TLS.
  std::optional<std::string> server_name_;
  /// Only a flaw sets it.
  bool is_trusted_ = false;
};

}  // namespace

void serve(const Rules& rules, common::UniqueFd client) {
  try {
    Session(rules, std::move(client)).run();
  } catch (const std::exception&) {
    return;  // A peer has left, or sent what this proxy does not understand.
  }
}

}  // namespace weakened_proxy
