#include "reference-sandbox/cell/network.h"

#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

namespace cell {
namespace {

constexpr const char* kBundlePath = "/sandcell/ca-bundle.pem";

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

void point_at_proxy(Plan& plan, const std::string& url, std::string_view trust_bundle) {
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"}) {
    plan.environment[name] = url;
  }
  if (!trust_bundle.empty()) {
    add_mount(plan, {Mount::Kind::File, kBundlePath, std::string(trust_bundle)});
    for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
                             "NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE", "REQUESTS_CA_BUNDLE"}) {
      plan.environment[name] = kBundlePath;
    }
  }
}

void point_at_gateway(Plan& plan, const std::string& url) {
  plan.environment["SANDCELL_MCP_URL"] = url + "/mcp";
  if (plan.services.contains(Service::Proxy)) {
    for (const char* name : {"NO_PROXY", "no_proxy"}) {
      plan.environment.emplace(name, "127.0.0.1");
    }
  }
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
  std::map<Service, std::string> urls;
  for (const auto& [service, own] : plan.services) {
    if (listens_in_cell(service)) {
      urls[service] = "http://127.0.0.1:" + std::to_string(send_listener(launcher));
    }
  }
  for (const auto& [service, own] : plan.services) {
    const auto announcement = launcher.receive_text();
    if (!announcement) {
      return false;
    }
    const std::string_view rest = take_variables(plan, *announcement);
    if (service == Service::Proxy) {
      point_at_proxy(plan, urls.at(service), rest);
    }
  }
  if (urls.contains(Service::Tools)) {
    point_at_gateway(plan, urls.at(Service::Tools));
  }
  return true;
}

}  // namespace cell
