// sandcell-publish: joins each connection to a published port with one to the cell's loopback.
// cell/published_ports.h starts it, with the cell's user and network namespaces as descriptors 0
// and 1, a listener from 3 on for each word, and the cell's ports as the words.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/socket.h>

#include <cstdio>
#include <semaphore>
#include <thread>

#include "common/socket_address.h"
#include "common/unique_fd.h"
#include "reference-sandbox/service/confinement.h"

namespace {

constexpr ptrdiff_t kMostConnections = 256;
using Room = std::counting_semaphore<kMostConnections>;

/// A server that was told "localhost" may have taken either address.
common::UniqueFd connect_in_cell(uint16_t port) {
  for (const char* host : {"127.0.0.1", "::1"}) {
    const auto address = common::SocketAddress::ip(host, port).value();
    common::UniqueFd socket(::socket(address.family(), SOCK_STREAM, 0));
    if (::connect(socket.get(), address.get(), address.size()) == 0) {
      return socket;
    }
  }
  return {};
}

void copy_until_end(int from, int to) {
  const int enabled = 1;
  ::setsockopt(to, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
  std::array<char, 65536> bytes;
  ssize_t count = 0;
  while ((count = ::read(from, bytes.data(), bytes.size())) > 0 &&
         ::send(to, bytes.data(), count, MSG_NOSIGNAL) == count) {
  }
  // After a failure the other direction must not wait either.
  ::shutdown(to, count == 0 ? SHUT_WR : SHUT_RDWR);
}

[[noreturn]] void forward_port(int listener, uint16_t port, Room* room) {
  for (;;) {
    room->acquire();
    std::thread([port, room, outside = common::UniqueFd(::accept(listener, nullptr, nullptr))] {
      if (const auto inside = outside ? connect_in_cell(port) : common::UniqueFd()) {
        const std::jthread back(copy_until_end, inside.get(), outside.get());
        copy_until_end(outside.get(), inside.get());
      }
      room->release();
    }).detach();
  }
}

}  // namespace

int main(int argc, char** argv) try {
  // Root may enter the network as it is, and has to stay able to become nobody.
  if (::setns(1, CLONE_NEWNET) != 0) {
    common::check(::setns(0, CLONE_NEWUSER), "enter the cell's user namespace");
    common::check(::setns(1, CLONE_NEWNET), "enter the cell's network");
  }
  ::close_range(0, 1, 0);
  service::confine({.network = true});
  static Room room(kMostConnections);
  for (int word = 1; word < argc; ++word) {
    std::thread(forward_port, 2 + word, static_cast<uint16_t>(std::stoi(argv[word])), &room)
        .detach();
  }
  ::pause();
} catch (const std::exception& error) {
  std::fputs(common::describe("sandcell-publish", error).c_str(), stderr);
  return 125;
}
