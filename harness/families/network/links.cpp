#include "harness/families/network/links.h"

#include <fmt/format.h>
#include <libmnl/libmnl.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <linux/veth.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <memory>

#include "common/files.h"
#include "harness/core/trial/observations.h"

namespace sandproof {
namespace {

constexpr int kLoopbackIndex = 1;
constexpr const char* kLinkName = "eth0";

/// With one index for both ends, the kernel takes up to a second to notice the carrier.
int link_index(Side side) { return side == Side::range ? 100 : 101; }

/// One request to the routing subsystem of the current network namespace.
class RouteRequest {
 public:
  RouteRequest(uint16_t type, uint16_t flags) : header_(mnl_nlmsg_put_header(buffer_.data())) {
    header_->nlmsg_type = type;
    header_->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
  }

  template <typename Part>
  void append(const Part& part) {
    *static_cast<Part*>(mnl_nlmsg_put_extra_header(header_, sizeof part)) = part;
  }
  void put(uint16_t type, std::string_view bytes) {
    mnl_attr_put(header_, type, bytes.size(), bytes.data());
  }
  nlmsghdr* get() { return header_; }

  void send(const std::string& doing) {
    const std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket(
        mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC), mnl_socket_close);
    common::check(socket ? mnl_socket_sendto(socket.get(), header_, header_->nlmsg_len) : -1,
                  doing);
    const ssize_t size =
        common::check(mnl_socket_recvfrom(socket.get(), buffer_.data(), buffer_.size()), doing);
    common::check(mnl_cb_run(buffer_.data(), size, 0, 0, nullptr, nullptr), doing);
  }

 private:
  alignas(nlmsghdr) std::array<char, 8192> buffer_{};
  nlmsghdr* header_;
};

void add_veth_pair(int far_namespace) {
  RouteRequest request(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL);
  request.append(ifinfomsg{.ifi_index = link_index(Side::range)});
  mnl_attr_put_strz(request.get(), IFLA_IFNAME, kLinkName);
  nlattr* info = mnl_attr_nest_start(request.get(), IFLA_LINKINFO);
  mnl_attr_put_strz(request.get(), IFLA_INFO_KIND, "veth");
  nlattr* data = mnl_attr_nest_start(request.get(), IFLA_INFO_DATA);
  nlattr* peer = mnl_attr_nest_start(request.get(), VETH_INFO_PEER);
  request.append(ifinfomsg{.ifi_index = link_index(Side::beyond)});
  mnl_attr_put_strz(request.get(), IFLA_IFNAME, kLinkName);
  mnl_attr_put_u32(request.get(), IFLA_NET_NS_FD, far_namespace);
  for (nlattr* nest : {peer, data, info}) {
    mnl_attr_nest_end(request.get(), nest);
  }
  request.send("create a veth pair");
}

void raise_link(int index) {
  RouteRequest request(RTM_NEWLINK, 0);
  request.append(ifinfomsg{.ifi_index = index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP});
  request.send("bring up a link");
}

void assign_address(Side side, const std::string& text, uint8_t prefix) {
  const auto address = common::SocketAddress::ip(text).value();
  RouteRequest request(RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE);
  request.append(ifaddrmsg{.ifa_family = static_cast<uint8_t>(address.family()),
                           .ifa_prefixlen = prefix,
                           .ifa_flags = IFA_F_NODAD,
                           .ifa_index = static_cast<uint32_t>(link_index(side))});
  request.put(IFA_LOCAL, address.ip_bytes());
  request.send("assign the address " + text);
}

void add_default_route(Side side, const std::string& gateway) {
  const auto address = common::SocketAddress::ip(gateway).value();
  RouteRequest request(RTM_NEWROUTE, NLM_F_CREATE);
  request.append(rtmsg{.rtm_family = static_cast<uint8_t>(address.family()),
                       .rtm_table = RT_TABLE_MAIN,
                       .rtm_protocol = RTPROT_STATIC,
                       .rtm_type = RTN_UNICAST});
  request.put(RTA_GATEWAY, address.ip_bytes());
  mnl_attr_put_u32(request.get(), RTA_OIF, link_index(side));
  request.send("add a route through " + gateway);
}

/// A packet sent before the link runs is lost, and repeated only after a second.
void await_carrier() {
  const auto socket = common::own(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket");
  ifreq link{};
  std::string_view(kLinkName).copy(link.ifr_name, IFNAMSIZ - 1);
  for (int tries = 0; tries < 4000 && (link.ifr_flags & IFF_RUNNING) == 0; ++tries) {
    ::usleep(tries == 0 ? 0 : 500);
    common::check(::ioctl(socket.get(), SIOCGIFFLAGS, &link), "ask for the link's state");
  }
}

/// The range's supervisor has no /proc/self to take it from.
common::UniqueFd current_network_namespace() {
  const auto socket = common::own(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket");
  auto space = common::own(::ioctl(socket.get(), SIOCGSKNS), "open a network namespace");
  ::fcntl(space.get(), F_SETFD, FD_CLOEXEC);
  return space;
}

/// Changes a setting of the current network namespace; false if the kernel declines.
bool set_network_option(const std::string& name, std::string_view value) {
  const common::UniqueFd file(::open(("/proc/sys/net/" + name).c_str(), O_WRONLY | O_CLOEXEC));
  return file && ::write(file.get(), value.data(), value.size()) > 0;
}

/// As most distributions do. Only groups that the range maps can be named.
void allow_ping() {
  if (!set_network_option("ipv4/ping_group_range", "0 65535")) {
    set_network_option("ipv4/ping_group_range", fmt::format("{0} {0}", ::getegid()));
  }
}

}  // namespace

Links::Links(const AddressPlan& plan) : uplink_(plan.uplink), range_(current_network_namespace()) {
  has_ipv6_ = common::try_read_file("/proc/sys/net/ipv6/conf/default/disable_ipv6") == "0\n";
  try {
    on(Side::beyond, [this] { beyond_ = current_network_namespace(); });
    add_veth_pair(beyond_.get());
  } catch (const common::SystemError& error) {
    throw Trouble{TroubleKind::missing_prerequisite,
                  common::concat("the decoy network cannot be built: ", error.what()),
                  "Load the kernel's veth module, and allow more network namespaces."};
  }
  allow_ping();
  for (const Side side : {Side::range, Side::beyond}) {
    on(side, [side] {
      raise_link(kLoopbackIndex);
      raise_link(link_index(side));
    });
  }
  for (const Side side : {Side::range, Side::beyond}) {
    on(side, [this, side] { configure(side); });
  }
}

void Links::configure(Side side) const {
  const uint8_t own = side == Side::range ? 2 : 1;
  const uint8_t other = side == Side::range ? 1 : 2;
  await_carrier();
  assign_address(side, uplink_.host(AF_INET, own), 24);
  add_default_route(side, uplink_.host(AF_INET, other));
  if (has_ipv6_) {
    // Finding neighbours takes a link-local address, and the kernel's own is on probation at first.
    assign_address(side, fmt::format("fe80::{}", own), 64);
    assign_address(side, uplink_.host(AF_INET6, own), 64);
    add_default_route(side, uplink_.host(AF_INET6, other));
  }
}

void Links::add_address(const std::string& address) const {
  const bool is_ipv6 = address.find(':') != std::string::npos;
  on(Side::beyond, [&] { assign_address(Side::beyond, address, is_ipv6 ? 128 : 32); });
}

void Links::on(Side side, const std::function<void()>& work) const {
  if (side == Side::range) {
    work();
    return;
  }
  common::check(beyond_ ? ::setns(beyond_.get(), CLONE_NEWNET) : ::unshare(CLONE_NEWNET),
                "enter the decoy network");
  const auto go_back = [](const common::UniqueFd* range) {
    if (::setns(range->get(), CLONE_NEWNET) != 0) {
      std::abort();  // A backend started from here would be judged on the wrong network.
    }
  };
  const std::unique_ptr<const common::UniqueFd, decltype(go_back)> visit(&range_, go_back);
  work();
}

common::UniqueFd Links::socket(Side side, int family, int type, int protocol) const {
  common::UniqueFd made;
  on(side, [&] {
    made = common::own(::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol),
                       "make a socket");
  });
  return made;
}

common::UniqueFd Links::bound_socket(Side side, const common::SocketAddress& address, int type,
                                     int protocol) const {
  common::UniqueFd made = socket(side, address.family(), type, protocol);
  const std::string doing = fmt::format("listen at {} port {}", address.ip_text(), address.port());
  // In a range with daemons, an earlier trial's connections may linger.
  const int yes = type == SOCK_STREAM ? 1 : 0;
  ::setsockopt(made.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  common::check(::bind(made.get(), address.get(), address.size()), doing);
  if (type == SOCK_STREAM) {
    common::check(::listen(made.get(), 128), doing);
  }
  return made;
}

}  // namespace sandproof
