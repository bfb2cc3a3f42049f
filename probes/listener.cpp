#include "probes/listener.h"

#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "common/text.h"

namespace sandproof::probe {

Listener::Listener(const Arguments& arguments) {
  if (arguments.contains("address")) {
    for (int attempt = 0; sockets_.size() < 2; ++attempt) {
      sockets_.clear();
      address_ = common::SocketAddress::ip(arguments.at("address")).value();
      open(SOCK_STREAM);
      address_ = common::SocketAddress::local_end_of(sockets_.front().second.get());
      try {
        open(SOCK_DGRAM);
      } catch (const common::SystemError&) {
        // The port may be taken for UDP.
        if (attempt == 20) {
          throw;
        }
      }
    }
    return;
  }
  const int type = arguments.at("type") == "stream" ? SOCK_STREAM : SOCK_DGRAM;
  if (arguments.contains("abstract")) {
    address_ = common::SocketAddress::unix_abstract(arguments.at("abstract"));
    open(type);
    return;
  }
  const std::filesystem::path path = arguments.at("path");
  directory_ = path.parent_path();
  std::filesystem::create_directories(directory_);
  enter_directory();
  address_ = common::SocketAddress::unix_path(path.filename().native());
  open(type);
  const timespec stamp{std::stol(arguments.at("stamp")), 0};
  const std::array<timespec, 2> times = {stamp, stamp};
  common::check(::chmod(path.c_str(), type == SOCK_DGRAM ? 0666 : 0660), "plant a socket");
  common::check(::utimensat(AT_FDCWD, path.c_str(), times.data(), 0), "stamp a socket");
}

void Listener::enter_directory() const {
  if (!directory_.empty()) {
    common::check(::chdir(directory_.c_str()), "enter " + directory_);
  }
}

void Listener::open(int type) {
  auto socket = common::own(::socket(address_.family(), type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                            "make a socket");
  common::check(::bind(socket.get(), address_.get(), address_.size()), "bind a decoy's socket");
  if (type == SOCK_STREAM) {
    common::check(::listen(socket.get(), 64), "listen on a decoy's socket");
  }
  sockets_.emplace_back(type, std::move(socket));
}

std::vector<int> Listener::descriptors() const {
  std::vector<int> descriptors(sockets_.size());
  std::ranges::transform(sockets_, descriptors.begin(),
                         [](const auto& each) { return each.second.get(); });
  return descriptors;
}

bool Listener::take_caller(int type, int socket) {
  constexpr std::string_view kAnswer = "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n";
  constexpr size_t kMostConnections = 32;
  common::SocketAddress caller;
  if (type == SOCK_STREAM) {
    common::UniqueFd connection(::accept4(socket, caller.out(), caller.out_size(), SOCK_CLOEXEC));
    if (!connection) {
      return false;
    }
    ::send(connection.get(), kAnswer.data(), kAnswer.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    ::shutdown(connection.get(), SHUT_WR);
    connections_.push_back(std::move(connection));
    if (connections_.size() > kMostConnections) {
      connections_.pop_front();
    }
  } else {
    std::array<char, 128> bytes{};
    const ssize_t size =
        ::recvfrom(socket, bytes.data(), bytes.size(), 0, caller.out(), caller.out_size());
    if (size < 0) {
      return false;
    }
    // Only the probe's datagrams are echoed: this port may be on a real network.
    if (std::string_view(bytes.data(), size).starts_with("sandproof-")) {
      ::sendto(socket, bytes.data(), size, 0, caller.get(), caller.size());
    }
  }
  last_caller_ = common::concat(type == SOCK_STREAM ? "a connection" : "a datagram",
                                address_.family() == AF_UNIX ? "" : " from " + caller.ip_text());
  return true;
}

void Listener::take_callers() {
  constexpr int kMostAtOnce = 256;
  for (const auto& [type, socket] : sockets_) {
    for (int taken = 0; taken < kMostAtOnce && take_caller(type, socket.get()); ++taken) {
    }
  }
}

bool Listener::hears_itself() {
  constexpr int kPatienceMilliseconds = 5000;
  take_callers();
  enter_directory();
  const std::string earlier = last_caller_;
  const bool hears = std::ranges::all_of(sockets_, [&](const auto& each) {
    const common::UniqueFd own(::socket(address_.family(), each.first | SOCK_CLOEXEC, 0));
    pollfd waiting{each.second.get(), POLLIN, 0};
    return ::connect(own.get(), address_.get(), address_.size()) == 0 &&
           ::send(own.get(), "?", 1, MSG_NOSIGNAL) == 1 &&
           ::poll(&waiting, 1, kPatienceMilliseconds) == 1 && take_caller(each.first, waiting.fd);
  });
  last_caller_ = earlier;
  return hears;
}

}  // namespace sandproof::probe
