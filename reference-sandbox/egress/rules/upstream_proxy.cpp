#include "reference-sandbox/egress/rules/upstream_proxy.h"

#include <algorithm>
#include <boost/url/parse.hpp>

#include "common/base64.h"

namespace egress {

std::optional<UpstreamProxy> UpstreamProxy::read(
    const common::ConfigTable& network, const std::map<std::string, std::string>& variables) {
  constexpr const char* kKey = "upstream_proxy";
  const auto first_set = [&](std::initializer_list<const char*> names) {
    const auto* name = std::ranges::find_if(names, [&](const char* each) {
      return variables.contains(each) && !variables.at(each).empty();
    });
    return name != names.end() ? variables.at(*name) : "";
  };
  std::string text = network.optional_text(kKey).value_or("");
  std::vector<std::string> exempt = network.texts("no_proxy");
  const bool is_inherited = text == "environment";
  if (is_inherited) {
    text = first_set({"https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"});
    std::ranges::copy(common::split(first_set({"no_proxy", "NO_PROXY"}), ','),
                      std::back_inserter(exempt));
  }
  if (text.empty()) {
    return std::nullopt;
  }
  text = common::concat(text.find("://") == std::string::npos ? "http://" : "", common::trim(text));
  const auto url = boost::urls::parse_uri(text);
  const auto host = url ? Host::parse(url->encoded_host()) : std::nullopt;
  if (!host || url->scheme_id() != boost::urls::scheme::http ||
      (url->has_port() && url->port_number() == 0)) {
    // Not quoted: it may hold a password.
    network.fail(kKey,
                 is_inherited ? "HTTPS_PROXY is not the URL of an HTTP proxy"
                              : "this is not the URL of an HTTP proxy",
                 R"(write "http://HOST:PORT", or upstream_proxy = "" for none)");
  }
  if (url->has_userinfo() && !is_inherited) {
    network.fail(kKey, "a password never stands in a policy",
                 R"(write "environment", and put the URL into HTTPS_PROXY)");
  }
  return UpstreamProxy{
      {*host, url->has_port() ? url->port_number() : uint16_t{80}},
      url->has_userinfo()
          ? common::concat("Proxy-Authorization: Basic ",
                           common::to_base64(url->user() + ":" + url->password()), "\r\n")
          : "",
      std::move(exempt)};
}

bool UpstreamProxy::serves(const Host& host) const {
  const auto& address = host.address();
  if (host.name() == "localhost" || (address && classify(*address) == AddressClass::kLoopback)) {
    return false;
  }
  return std::ranges::none_of(exempt, [&](const std::string& entry) {
    std::string name = common::lowercase(common::trim(entry));
    if (const auto range = AddressRange::parse(name); range || name == "*") {
      return !range || (address && range->contains(*address));
    }
    name = name.substr(0, name.find(':')).erase(0, name.find_first_not_of("*."));
    return host.name() == name || host.name().ends_with("." + name);
  });
}

}  // namespace egress
