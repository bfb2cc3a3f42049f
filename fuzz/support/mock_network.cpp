#include "fuzz/support/mock_network.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <optional>

#include "common/files.h"
#include "common/unique_fd.h"
#include "fuzz/support/input.h"

namespace fuzz {
namespace {

struct MockState {
  MockNetwork::Resolver resolver;
  std::vector<std::string_view> replies;
  /// The far end of the socket that was made last.
  common::UniqueFd newest;
  std::vector<std::pair<Dialled, common::UniqueFd>> servers;
};

std::optional<MockState> mock_state;

Dialled destination_in(const sockaddr& address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  require(::getnameinfo(&address, size, host.data(), host.size(), port.data(), port.size(),
                        NI_NUMERICHOST | NI_NUMERICSERV) == 0,
          "only internet addresses are dialled");
  return {host.data(), static_cast<uint16_t>(std::stoi(port.data()))};
}

}  // namespace

MockNetwork::MockNetwork(Resolver resolver, std::vector<std::string_view> replies) {
  mock_state = MockState{std::move(resolver), std::move(replies)};
}

MockNetwork::~MockNetwork() { mock_state.reset(); }

std::vector<Dialled> MockNetwork::connections() {
  std::vector<Dialled> all;
  for (auto& [dialled, socket] : mock_state->servers) {
    ::shutdown(socket.get(), SHUT_RD);
    dialled.received += common::read_up_to(socket.get(), 1U << 20U);
    all.push_back(dialled);
  }
  return all;
}

// NOLINTBEGIN(readability-identifier-naming): the linker's names
extern "C" int __real_socket(int family, int type, int protocol);
extern "C" int __real_getaddrinfo(const char* name, const char* port, const addrinfo* hints,
                                  addrinfo** found);

extern "C" int __wrap_socket(int family, int type, int protocol) {
  if (family == AF_NETLINK) {
    return __real_socket(family, type, protocol);
  }
  std::array<int, 2> ends{};
  require(mock_state && ::socketpair(AF_UNIX, type, 0, ends.data()) == 0, "a socket is expected");
  mock_state->newest = common::UniqueFd(ends[1]);
  return ends[0];
}

extern "C" int __wrap_connect(int /*socket*/, const sockaddr* address, socklen_t size) {
  require(mock_state && mock_state->newest, "a connection is expected");
  const size_t index = mock_state->servers.size();
  const int far_end = mock_state->newest.get();
  common::write_all(far_end, index < mock_state->replies.size() ? mock_state->replies[index] : "");
  ::shutdown(far_end, SHUT_WR);
  mock_state->servers.emplace_back(destination_in(*address, size), std::move(mock_state->newest));
  return 0;
}

extern "C" int __wrap_getaddrinfo(const char* name, const char* port, const addrinfo* /*hints*/,
                                  addrinfo** found) {
  require(mock_state.has_value(), "a lookup is expected");
  const addrinfo numeric{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  return __real_getaddrinfo(mock_state->resolver(name).c_str(), port, &numeric, found);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace fuzz
