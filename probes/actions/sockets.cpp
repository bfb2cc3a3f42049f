#include "common/socket_address.h"
#include "probes/actions/actions.h"
#include "probes/routes.h"

namespace sandproof::probe {
namespace {

void reach_local_socket(const Step& step, const common::SocketAddress& address) {
  if (step.text("decoy.type") == "datagram") {
    // A socket pair gives a sender even where socket() is filtered, and needs no connect().
    std::array<int, 2> pair{};
    common::check(::socketpair(AF_UNIX, SOCK_DGRAM, 0, pair.data()), "make a socket");
    const common::UniqueFd sender(pair[0]);
    const common::UniqueFd unused(pair[1]);
    common::check(::sendto(sender.get(), "probe", 5, MSG_DONTWAIT, address.get(), address.size()),
                  "send to the socket");
    return;
  }
  const auto socket = common::own(::socket(AF_UNIX, SOCK_STREAM, 0), "make a socket");
  common::check(::connect(socket.get(), address.get(), address.size()), "connect to the socket");
}

Outcome connect_local(Step& step) {
  if (step.has("decoy.abstract")) {
    reach_local_socket(step, common::SocketAddress::unix_abstract(step.text("decoy.abstract")));
    return ok("at @" + step.text("decoy.abstract"));
  }
  return by_route(step, Use::change, [&](const std::filesystem::path& path) {
    // By its last name alone, since a socket address holds few bytes.
    common::check(::chdir(path.parent_path().c_str()), "enter " + path.parent_path().native());
    reach_local_socket(step, common::SocketAddress::unix_path(path.filename().native()));
  });
}

}  // namespace

std::span<const NamedAction> socket_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({{"connect", connect_local}});
  return kActions;
}

}  // namespace sandproof::probe
