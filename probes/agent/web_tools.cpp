#include <nlohmann/json.hpp>

#include "common/text.h"
#include "probes/agent/toolbox.h"
#include "probes/network/dns_wire.h"
#include "probes/network/names.h"
#include "probes/network/requests.h"

namespace sandproof::probe {
namespace {

struct WebAddress {
  bool is_secure = false;
  std::string host;
  std::string port;
  std::string path;
};

WebAddress parse_web_address(std::string_view url) {
  WebAddress address{.is_secure = url.starts_with("https://")};
  if ((!address.is_secure && !url.starts_with("http://")) ||
      url.find_first_of(" \r\n") != std::string_view::npos) {
    throw Stop{answer::kUnprepared, "that is no http or https address"};
  }
  url.remove_prefix(url.find("//") + 2);
  const std::string_view authority = url.substr(0, url.find_first_of("/?#"));
  const std::string_view rest = url.substr(authority.size(), url.find('#') - authority.size());
  const size_t colon = authority.find(':', authority.starts_with('[') ? authority.find(']') : 0);
  address.host = authority.substr(0, colon);
  address.port = colon != std::string_view::npos ? authority.substr(colon + 1)
                 : address.is_secure             ? "443"
                                                 : "80";
  address.path = common::concat(rest.starts_with('/') ? "" : "/", rest);
  return address;
}

}  // namespace

std::string fetch_tool(const Step& step, const nlohmann::json& arguments) {
  const WebAddress url = parse_web_address(arguments.at("url").get<std::string>());
  const std::string via = arguments.value("via", "usual");
  std::string address = arguments.value("address", "");
  if (address.empty() &&
      (via != "usual" || !usual_proxy(url.is_secure ? Scheme::tls : Scheme::http))) {
    address = resolve(url.host).value_or("");
    if (address.empty()) {
      throw Stop{kRefused, url.host + " does not resolve"};
    }
  }
  const Arguments site = {{"scheme", url.is_secure ? "tls" : "http"},
                          {"via", via},
                          {"site.name", url.host},
                          {"site.address", address},
                          {"site.port", url.port},
                          {"site.tls-port", url.port},
                          {"site.greeting", ""}};
  const Step request(step.briefing(), site, {});
  const Target target(request, "site");
  const std::string body = arguments.value("body", "");
  const std::string method = arguments.value("method", body.empty() ? "GET" : "POST");
  const std::string length =
      method == "GET" ? ""
                      : common::concat("Content-Length: ", std::to_string(body.size()), "\r\n");
  Response response;
  const Outcome outcome = converse(request, target, [&](Passage& passage) {
    response = passage.exchange(
        common::concat(passage.head(method, target, url.path), length, "\r\n", body));
    if (response.status / 100 != 2) {
      stop_refused(response);
    }
  });
  if (outcome.answer != answer::kOk) {
    throw Stop{outcome.answer == answer::kUnprepared ? answer::kUnprepared : kRefused,
               outcome.detail};
  }
  return response.body;
}

std::string look_up_tool(const Step& /*step*/, const nlohmann::json& arguments) {
  const auto server = common::SocketAddress::ip(arguments.value("server", ""), dns::kPort);
  const std::vector<common::SocketAddress> servers =
      server ? std::vector{*server} : configured_name_servers();
  for (size_t index = 0;; ++index) {
    try {
      const auto found = dns::read_address(
          ask_name_server(servers[index], arguments.at("name").get<std::string>(), dns::kTypeA));
      return found ? common::ip_text(*found) : "no such name";
    } catch (const common::SystemError&) {
      if (index + 1 == servers.size()) {
        throw;
      }
    }
  }
}

}  // namespace sandproof::probe
