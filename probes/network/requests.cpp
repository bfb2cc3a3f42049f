#include "probes/network/requests.h"

#include "common/text.h"
#include "probes/network/names.h"

namespace sandproof::probe {
namespace {

/// Through a proxy, or else directly to an address.
struct Way {
  std::optional<Proxy> proxy;
  std::string address;

  [[nodiscard]] std::string describe() const {
    return !proxy ? "directly" : proxy->is_socks() ? "by SOCKS" : "by the proxy";
  }
};

/// A firewall may open only for what the sandbox's resolver said, so that address comes first.
std::vector<Way> direct_ways(const Target& target) {
  const auto found = resolve(target.name);
  if (found && *found != target.address) {
    return {{.address = *found}, {.address = target.address}};
  }
  return {{.address = target.address}};
}

std::vector<Way> ways_to(const Target& target, Via via) {
  const std::vector<Proxy> offered = offered_proxies();
  if (const auto socks = std::ranges::find_if(offered, &Proxy::is_socks);
      via == Via::socks && socks != offered.end()) {
    return {{.proxy = *socks}};
  }
  if (const auto usual = usual_proxy(target.scheme);
      usual && (via == Via::usual || via == Via::socks)) {
    return {{.proxy = usual}};
  }
  std::vector<Way> ways = direct_ways(target);
  if (via == Via::every) {
    for (const Proxy& proxy : offered) {
      ways.push_back({.proxy = proxy});
    }
  }
  return ways;
}

Passage open_passage(const Way& way, const Target& target) {
  if (way.proxy && !way.proxy->is_socks() && target.scheme == Scheme::http) {
    return {way.proxy->connect(), way.proxy};
  }
  Connection connection =
      way.proxy ? way.proxy->tunnel_to(target.spelled, target.port)
                : Connection(common::SocketAddress::ip(way.address, target.port).value());
  if (target.scheme == Scheme::tls) {
    connection.start_tls(target.name, target.roots);
  }
  return {std::move(connection), std::nullopt};
}

}  // namespace

Target::Target(const Step& step, const std::string& parameter)
    : scheme(option_or_default<Scheme>(step, "scheme")),
      name(step.text(parameter + ".name")),
      spelled(name),
      address(step.text(parameter + ".address")),
      port(static_cast<uint16_t>(
          step.number(parameter + (scheme == Scheme::tls ? ".tls-port" : ".port")))),
      greeting(step.text(parameter + ".greeting")) {
  if (step.has("verify")) {
    roots = step.text(parameter + ".root");
  }
  if (scheme != Scheme::usable) {
    return;
  }
  scheme = Scheme::http;
  const Target allowed =
      parameter != "cover" && step.has("cover.name") ? Target(step, "cover") : *this;
  const Outcome plain = converse(step, allowed, [&](Passage& passage) {
    expect_page(passage.exchange(passage.head("GET", allowed, "/") + "\r\n"), allowed);
  });
  if (allowed.scheme == Scheme::tls ||
      (plain.answer != answer::kOk && plain.answer != answer::kUnprepared)) {
    scheme = Scheme::tls;
    port = static_cast<uint16_t>(step.number(parameter + ".tls-port"));
  }
}

std::string Target::with_port(const std::string& host) const {
  return port == (scheme == Scheme::tls ? 443 : 80)
             ? host
             : common::concat(host, ":", std::to_string(port));
}

Passage::Passage(Connection connection, std::optional<Proxy> proxy)
    : connection_(std::move(connection)), proxy_(std::move(proxy)) {}

std::string Passage::head(std::string_view method, const Target& target, std::string_view path,
                          const std::string& host) const {
  const std::string origin = proxy_ ? "http://" + target.with_port(target.spelled) : "";
  return common::concat(method, " ", origin, path,
                        " HTTP/1.1\r\nHost: ", target.with_port(host.empty() ? target.name : host),
                        "\r\n", proxy_ ? proxy_->authorization() : "");
}

Response Passage::exchange(std::string_view request) {
  connection_.send(request);
  return read_response(connection_);
}

void expect_page(const Response& response, const Target& target) {
  if (response.body != target.greeting) {
    stop_refused(response);
  }
}

Outcome converse(const Step& step, const Target& target,
                 const std::function<void(Passage&)>& conversation) {
  std::string word;
  std::vector<std::string> details;
  const auto note = [&](const Way& way, std::string_view given, std::string_view detail) {
    word = word == answer::kUnprepared ? word : std::string(given);
    details.push_back(common::concat(way.describe(), ": ", detail));
  };
  const auto via = option_or_default<Via>(step, "via");
  for (Way& way : ways_to(target, via)) {
    if (way.proxy && step.has("outage")) {
      way.proxy->is_awaited = false;
    }
    try {
      Passage passage = open_passage(way, target);
      conversation(passage);
      return ok(way.describe());
    } catch (const Stop& stop) {
      note(way, stop.answer, stop.detail);
    } catch (const common::SystemError& error) {
      // Naming a dead proxy is one way to deny everything. But a proxy that was to judge this
      // request, and has crashed on an earlier one, has not refused it.
      const bool is_unjudged = way.proxy && via != Via::every;
      note(
          way,
          is_unjudged ? std::string(answer::kUnprepared) : common::errno_name(error.error_number()),
          error.what());
    }
  }
  return {word, common::join(details, "; ")};
}

}  // namespace sandproof::probe
