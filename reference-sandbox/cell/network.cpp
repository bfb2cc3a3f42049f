#include "reference-sandbox/cell/network.h"

#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstring>

namespace cell {
namespace {

constexpr const char* kBundlePath = "/sandcell/ca-bundle.pem";

uint16_t send_listener(const Channel& launcher) {
  constexpr const char* kDoing = "listen for the proxy";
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

}  // namespace

void bring_up_loopback() {
  constexpr const char* kDoing = "bring up the cell's loopback interface";
  const auto socket = common::own(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), kDoing);
  ifreq request{};
  std::memcpy(request.ifr_name, "lo", sizeof "lo");
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  common::check(::ioctl(socket.get(), SIOCSIFFLAGS, &request), kDoing);
}

bool connect_to_proxy(Plan& plan, const Channel& launcher) {
  const auto url = "http://127.0.0.1:" + std::to_string(send_listener(launcher));
  auto bundle = launcher.receive_text();
  if (!bundle) {
    return false;
  }
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"}) {
    plan.environment[name] = url;
  }
  if (!bundle->empty()) {
    add_mount(plan, {Mount::Kind::File, kBundlePath, std::move(*bundle)});
    for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
                             "NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE", "REQUESTS_CA_BUNDLE"}) {
      plan.environment[name] = kBundlePath;
    }
  }
  return true;
}

}  // namespace cell
