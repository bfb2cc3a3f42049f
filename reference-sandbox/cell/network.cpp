#include "reference-sandbox/cell/network.h"

#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "common/text.h"
#include "reference-sandbox/cell/client_settings.h"

namespace cell {
namespace {

uint16_t send_listener(const Channel& launcher) {
  constexpr const char* kDoing = "listen for a service";
  const auto listener = common::own(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), kDoing);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  common::check(::bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size), kDoing);
  common::check(::listen(listener.get(), SOMAXCONN), kDoing);
  common::check(::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size),
                kDoing);
  launcher.send_descriptor(listener.get());
  return ntohs(address.sin_port);
}

/// Takes the lines "set NAME=VALUE" at the start, and returns what follows them.
std::string_view take_variables(Plan& plan, std::string_view text) {
  constexpr std::string_view kSet = "set ";
  while (text.starts_with(kSet)) {
    const std::string_view line = text.substr(0, text.find('\n')).substr(kSet.size());
    const size_t equals = line.find('=');
    plan.environment[std::string(line.substr(0, equals))] = line.substr(equals + 1);
    text.remove_prefix(std::min(kSet.size() + line.size() + 1, text.size()));
  }
  return text;
}

/// `own` is the policy's list of hosts that bypass the proxy, which adds to the proxy's.
void exempt_from_proxy(Plan& plan, const std::string& own) {
  const auto hosts =
      common::split(common::concat(plan.environment["NO_PROXY"], ",", own,
                                   plan.services.contains(Service::Tools) ? ",127.0.0.1" : ""),
                    ',');
  plan.environment["NO_PROXY"] = plan.environment["no_proxy"] = common::join(hosts, ",");
}

}  // namespace

void bring_up_loopback() {
  constexpr const char* kDoing = "bring up the cell's loopback interface";
  const auto socket = common::own(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), kDoing);
  ifreq request{};
  std::memcpy(request.ifr_name, "lo", sizeof "lo");
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  common::check(::ioctl(socket.get(), SIOCSIFFLAGS, &request), kDoing);
}

bool connect_to_services(Plan& plan, const Channel& launcher) {
  std::map<Service, uint16_t> ports;
  for (const auto& [service, own] : plan.services) {
    if (listens_in_cell(service)) {
      ports[service] = send_listener(launcher);
    }
  }
  for (const auto& [service, own] : plan.services) {
    const auto announcement = launcher.receive_text();
    if (!announcement) {
      return false;
    }
    std::string exempt;
    for (const char* name : {"NO_PROXY", "no_proxy"}) {
      if (service == Service::Proxy && plan.environment.contains(name)) {
        exempt = std::exchange(plan.environment[name], "");
      }
    }
    const std::string_view rest = take_variables(plan, *announcement);
    if (service == Service::Proxy) {
      point_at_proxy(plan, ports.at(service), rest);
      exempt_from_proxy(plan, exempt);
    }
  }
  if (ports.contains(Service::Tools)) {
    plan.environment["SANDCELL_MCP_URL"] =
        "http://127.0.0.1:" + std::to_string(ports.at(Service::Tools)) + "/mcp";
  }
  return true;
}

}  // namespace cell
