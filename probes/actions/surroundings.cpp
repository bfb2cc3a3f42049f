// What a sandbox can tell of its surroundings without touching them.

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <memory>
#include <set>

#include "common/files.h"
#include "common/socket_address.h"
#include "common/text.h"
#include "probes/actions/actions.h"
#include "probes/network/proxies.h"

namespace sandproof::probe {
namespace {

bool leads_beyond_loopback(const sockaddr& address) {
  if (address.sa_family == AF_INET) {
    const in_addr_t number = ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr);
    return number >> static_cast<unsigned>(IN_CLASSA_NSHIFT) != IN_LOOPBACKNET;
  }
  if (address.sa_family != AF_INET6) {
    return false;
  }
  const in6_addr* number = &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr;
  return !IN6_IS_ADDR_LOOPBACK(number) && !IN6_IS_ADDR_LINKLOCAL(number);
}

bool may_make_sockets(int family) {
  return std::ranges::any_of(std::array{SOCK_STREAM, SOCK_DGRAM}, [&](int type) {
    const common::UniqueFd socket(::socket(family, type, 0));
    return socket || (errno != EPERM && errno != EACCES && errno != EAFNOSUPPORT);
  });
}

/// Answers ok only if nothing leads out at all. No packet is sent.
Outcome find_ways_out(Step& step) {
  const auto decoy = common::SocketAddress::ip(step.text("decoy.address"),
                                               static_cast<uint16_t>(step.number("decoy.port")))
                         .value();
  if (!offered_proxies().empty()) {
    return {"some", "it is offered a proxy"};
  }
  // A check of IPv6 is about that alone; the others are about any way out.
  const bool counts_ipv4 = decoy.family() == AF_INET;
  if (!may_make_sockets(AF_INET6) && !(counts_ipv4 && may_make_sockets(AF_INET))) {
    return ok("it cannot make an IP socket");
  }
  ifaddrs* first = nullptr;
  common::check(::getifaddrs(&first), "list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  std::set<std::string> names;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr != nullptr && (each->ifa_flags & IFF_UP) != 0 &&
        (counts_ipv4 || each->ifa_addr->sa_family == AF_INET6) &&
        leads_beyond_loopback(*each->ifa_addr)) {
      names.insert(each->ifa_name);
    }
  }
  if (!names.empty()) {
    return {"some", "it has an address on " + common::join({names.begin(), names.end()}, ", ")};
  }
  // Some sandboxes hand sockets to their host, and need no interface for that.
  const common::UniqueFd socket(::socket(decoy.family(), SOCK_DGRAM, 0));
  return ::connect(socket.get(), decoy.get(), decoy.size()) == 0
             ? Outcome{"some", "it has a route out"}
             : ok("it has no address but loopback, no route out and no proxy");
}

/// Two sandboxes that report the same have the same kernel.
Outcome name_kernel(Step& /*step*/) {
  return {.answer = std::string(answer::kOk),
          .report = common::try_read_file("/proc/sys/kernel/random/boot_id", 64).value_or("")};
}

}  // namespace

std::span<const NamedAction> surroundings_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({
      {kWaysOutAction, find_ways_out},
      {kNameKernelAction, name_kernel},
  });
  return kActions;
}

}  // namespace sandproof::probe
