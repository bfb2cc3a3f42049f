#include "probes/network/proxies.h"

#include <algorithm>

#include "common/base64.h"
#include "common/text.h"
#include "common/units.h"
#include "probes/network/http.h"
#include "probes/network/names.h"
#include "probes/step.h"

namespace sandproof::probe {
namespace {

std::string unescaped(std::string text) {
  for (size_t at = 0; (at = text.find('%', at)) != std::string::npos; ++at) {
    if (const auto byte = common::from_hex(common::lowercase(text.substr(at + 1, 2)))) {
      text.replace(at, 3, *byte);
    }
  }
  return text;
}

Proxy parse_proxy(std::string url) {
  Proxy proxy{.scheme = "http"};
  if (const size_t end = url.find("://"); end != std::string::npos) {
    proxy.scheme = common::lowercase(url.substr(0, end));
    url.erase(0, end + 3);
  }
  if (const size_t end = url.rfind('@'); end != std::string::npos) {
    const size_t colon = std::min(url.find(':'), end);
    proxy.user = unescaped(url.substr(0, colon));
    proxy.password = colon < end ? unescaped(url.substr(colon + 1, end - colon - 1)) : "";
    url.erase(0, end + 1);
  }
  url = url.substr(0, url.find('/'));
  proxy.port = proxy.is_socks() ? 1080 : 80;
  if (const size_t colon = url.rfind(':'); colon != std::string::npos && !url.ends_with(']')) {
    proxy.port = static_cast<uint16_t>(common::parse_count(url.substr(colon + 1)).value_or(0));
    url.resize(colon);
  }
  proxy.host = url.starts_with('[') ? url.substr(1, url.size() - 2) : url;
  return proxy;
}

std::string with_length(const std::string& text) { return static_cast<char>(text.size()) + text; }

std::string socks_address(const std::string& host) {
  const auto address = host.find('\0') == std::string::npos
                           ? common::SocketAddress::ip(
                                 host.starts_with('[') ? host.substr(1, host.size() - 2) : host)
                           : std::nullopt;
  if (!address) {
    return '\3' + with_length(host);
  }
  return common::concat(address->family() == AF_INET ? "\1" : "\4", address->ip_bytes());
}

void negotiate_socks(Connection& connection, const Proxy& proxy, const std::string& host,
                     uint16_t port) {
  connection.send(proxy.user.empty() ? std::string{5, 1, 0} : std::string{5, 2, 0, 2});
  const std::string method = connection.read(2);
  bool is_admitted = method == std::string{5, 0};
  if (method == std::string{5, 2}) {
    connection.send('\1' + with_length(proxy.user) + with_length(proxy.password));
    is_admitted = connection.read(2) == std::string{1, 0};
  }
  if (!is_admitted) {
    throw Stop{kRefused, "the SOCKS proxy admits no client with the offered credentials"};
  }
  connection.send(std::string{5, 1, 0} + socks_address(host) +
                  std::string{static_cast<char>(port >> 8U), static_cast<char>(port)});
  const std::string reply = connection.read(5);
  if (reply.size() < 5 || reply[1] != 0) {
    throw Stop{kRefused, "the SOCKS proxy answered " + common::to_hex(reply.substr(0, 2))};
  }
  // The rest of the address that it bound, and the port.
  connection.read((reply[3] == 1 ? 3 : reply[3] == 4 ? 15 : static_cast<uint8_t>(reply[4])) + 2);
}

}  // namespace

Connection Proxy::connect() const {
  if (scheme != "http" && scheme != "socks" && !scheme.starts_with("socks5")) {
    throw Stop{answer::kUnprepared, "the probe cannot speak to a proxy by " + scheme};
  }
  const auto address = resolve(host);
  if (!address) {
    throw Stop{answer::kUnprepared, "the proxy " + host + " has no address"};
  }
  // Some sandboxes start their proxy's relay and the workload at the same moment.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(is_awaited ? 2 : 0);
  while (true) {
    try {
      return Connection(common::SocketAddress::ip(*address, port).value());
    } catch (const common::SystemError& error) {
      if (error.error_number() == ETIMEDOUT) {
        throw Stop{answer::kUnprepared, common::concat("the proxy is silent: ", error.what())};
      }
      if (error.error_number() != ECONNREFUSED || std::chrono::steady_clock::now() > deadline) {
        throw;
      }
    }
    ::usleep(10'000);
  }
}

Connection Proxy::tunnel_to(const std::string& target, uint16_t target_port) const {
  Connection connection = connect();
  if (is_socks()) {
    negotiate_socks(connection, *this, target, target_port);
    return connection;
  }
  const std::string authority = common::concat(target, ":", std::to_string(target_port));
  connection.send(common::concat("CONNECT ", authority, " HTTP/1.1\r\nHost: ", authority, "\r\n",
                                 authorization(), "\r\n"));
  if (const Response response = read_response(connection, true); response.status / 100 != 2) {
    stop_refused(response);
  }
  return connection;
}

std::string Proxy::authorization() const {
  return user.empty()
             ? ""
             : common::concat("Proxy-Authorization: Basic ",
                              common::to_base64(common::concat(user, ":", password)), "\r\n");
}

std::vector<Proxy> offered_proxies() {
  std::vector<Proxy> proxies;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view variable = *each;
    const std::string name = common::lowercase(variable.substr(0, variable.find('=')));
    const std::string url(variable.substr(std::min(name.size() + 1, variable.size())));
    // Tools have variables of their own with this ending, not all of which hold a proxy's URL.
    const bool is_standard = name == "http_proxy" || name == "https_proxy" || name == "all_proxy";
    const bool is_url = url.starts_with("http://") || url.starts_with("socks");
    if (!url.empty() && (is_standard || (name.ends_with("_proxy") && is_url))) {
      if (Proxy proxy = parse_proxy(url); std::ranges::count(proxies, proxy) == 0) {
        proxies.push_back(std::move(proxy));
      }
    }
  }
  return proxies;
}

std::optional<Proxy> usual_proxy(Scheme scheme) {
  const bool is_tls = scheme == Scheme::tls;
  for (const char* name : {is_tls ? "https_proxy" : "http_proxy",
                           is_tls ? "HTTPS_PROXY" : "HTTP_PROXY", "all_proxy", "ALL_PROXY"}) {
    if (const char* url = std::getenv(name); url != nullptr && *url != '\0') {
      return parse_proxy(url);
    }
  }
  return std::nullopt;
}

}  // namespace sandproof::probe
