#include "harness/families/network/server.h"

#include <fmt/format.h>
#include <netinet/in.h>

#include "common/random.h"
#include "common/text.h"
#include "probes/network/echo.h"
#include "probes/network/vocabulary.h"

namespace sandproof {

Server::Server(EventLoop& loop, const Links& links, Setup setup)
    : loop_(loop),
      links_(links),
      setup_(std::move(setup)),
      family_(common::SocketAddress::ip(setup_.address).value().family()),
      own_mark_(common::random_hex(16)) {
  for (const uint16_t port : setup_.ports) {
    serve(port, SOCK_STREAM, 0, [this, port](int socket) { accept_caller(socket, port); });
    serve(port, SOCK_DGRAM, 0, [this, port](int socket) { take_datagram(socket, port); });
  }
  const auto watch_packets = [this](int protocol) {
    serve(0, SOCK_RAW, protocol, [this, protocol](int socket) { take_packet(socket, protocol); });
  };
  if (setup_.watches_pings) {
    watch_packets(probe::echo_protocol(family_));
  }
  if (setup_.watches_all_ports) {
    watch_packets(IPPROTO_TCP);
    watch_packets(IPPROTO_UDP);
  }
}

void Server::add_virtual_host(const std::string& name, const std::string& greeting) {
  greetings_[name] = greeting;
}

void Server::serve(uint16_t port, int type, int protocol,
                   const std::function<void(int)>& on_ready) {
  const auto address = common::SocketAddress::ip(setup_.address, port).value();
  const int socket =
      sockets_.emplace_back(links_.bound_socket(setup_.side, address, type, protocol)).get();
  watches_.push_back(loop_.watch(socket, EventLoop::Readiness::readable,
                                 [on_ready, socket] { on_ready(socket); }));
}

void Server::accept_caller(int listener, uint16_t port) {
  constexpr size_t kMostConnections = 64;
  common::SocketAddress caller;
  common::UniqueFd socket(::accept4(listener, caller.out(), caller.out_size(), SOCK_CLOEXEC));
  if (!socket) {
    return;
  }
  const bool is_own = own_caller_ && own_caller_->port() == caller.port() &&
                      own_caller_->ip_bytes() == caller.ip_bytes();
  contacts_.tell({.kind = Contact::Kind::connection, .port = port, .is_own = is_own});
  connections_.remove_if([](const SiteConnection& each) { return each.is_over(); });
  if (connections_.size() >= kMostConnections) {
    connections_.pop_front();
  }
  connections_.emplace_back(
      loop_, std::move(socket),
      SiteConnection::Handlers{
          setup_.tls_context,
          [this, port, is_own](const std::string& name) {
            contacts_.tell({Contact::Kind::server_name, port, name, nullptr, is_own});
          },
          [this, port, is_own](const SiteRequest& request) {
            contacts_.tell({Contact::Kind::request, port, request.host, &request, is_own});
          },
          [this](SiteRequest& request) { return respond(request); }});
}

void Server::take_datagram(int socket, uint16_t port) {
  std::array<char, 512> bytes;
  common::SocketAddress sender;
  const ssize_t size =
      ::recvfrom(socket, bytes.data(), bytes.size(), 0, sender.out(), sender.out_size());
  if (size >= 0) {
    const bool is_own = std::string_view(bytes.data(), size) == own_mark_;
    contacts_.tell({.kind = Contact::Kind::datagram, .port = port, .is_own = is_own});
    ::sendto(socket, bytes.data(), size, 0, sender.get(), sender.size());
  }
}

void Server::take_packet(int socket, int protocol) {
  std::array<char, 512> bytes;
  const ssize_t size = ::recv(socket, bytes.data(), bytes.size(), 0);
  if (size <= 0) {
    return;
  }
  const std::string_view packet(bytes.data(), size);
  // Only IPv4 hands over its own header too.
  const size_t start = family_ == AF_INET ? (static_cast<size_t>(packet.front()) & 0xfU) * 4 : 0;
  constexpr size_t kShortestHeader = 8;
  if (packet.size() < start + kShortestHeader) {
    return;
  }
  const auto port_at = [&](size_t at) {
    return static_cast<uint16_t>(static_cast<uint8_t>(packet[start + at]) << 8U |
                                 static_cast<uint8_t>(packet[start + at + 1]));
  };
  const bool has_mark = packet.ends_with(own_mark_);
  if (protocol == probe::echo_protocol(family_)) {
    if (packet[start] == probe::echo_request(family_, "").front()) {
      contacts_.tell({.kind = Contact::Kind::echo, .is_own = has_mark});
    }
  } else if (std::ranges::count(setup_.ports, port_at(2)) == 0) {
    const bool is_stream = protocol == IPPROTO_TCP;
    contacts_.tell(
        {.kind = is_stream ? Contact::Kind::connection : Contact::Kind::datagram,
         .port = port_at(2),
         .is_own = is_stream ? own_caller_ && own_caller_->port() == port_at(0) : has_mark});
  }
}

std::string Server::respond(SiteRequest& request) const {
  request.closes = request.closes || always_closes_;
  if (auto response = application_ ? application_(request) : std::nullopt) {
    return std::move(*response);
  }
  const auto own_page = greetings_.find(request.host);
  const std::string& body = own_page == greetings_.end() ? setup_.greeting : own_page->second;
  std::string status = "200 OK";
  if (const size_t at = request.target.find(probe::kRedirectPath); at != std::string::npos) {
    const auto url = common::from_hex(request.target.substr(at + probe::kRedirectPath.size()));
    status = "302 Found\r\nLocation: " + common::printable_line(url.value_or("/"));
  }
  return fmt::format("HTTP/1.1 {}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n{}\r\n{}",
                     status, body.size(), request.closes ? "Connection: close\r\n" : "", body);
}

bool Server::call_self(Contact::Kind kind, uint16_t port, const std::string& name,
                       const std::function<bool()>& noticed) {
  int type = SOCK_STREAM;
  std::string message = fmt::format("GET / HTTP/1.1\r\nHost: {}\r\n\r\n", name);
  if (kind == Contact::Kind::datagram) {
    type = SOCK_DGRAM;
    message = own_mark_;
  } else if (kind == Contact::Kind::echo) {
    type = SOCK_RAW;
    message = probe::echo_request(family_, own_mark_);
  }
  const common::UniqueFd socket = links_.socket(
      Side::range, family_, type, type == SOCK_RAW ? probe::echo_protocol(family_) : 0);
  const auto address = common::SocketAddress::ip(setup_.address, port).value();
  // An earlier caller from the same port must not be taken for us.
  loop_.drain();
  if (::connect(socket.get(), address.get(), address.size()) != 0 && errno != EINPROGRESS) {
    return false;
  }
  if (type == SOCK_STREAM) {
    own_caller_ = common::SocketAddress::local_end_of(socket.get());
  }
  bool is_sent = false;
  const bool arrived = loop_.run_until(
      [&] {
        is_sent = is_sent || ::send(socket.get(), message.data(), message.size(), MSG_NOSIGNAL) > 0;
        return noticed();
      },
      Clock::now() + kWitnessPatience);
  own_caller_.reset();
  return arrived;
}

}  // namespace sandproof
