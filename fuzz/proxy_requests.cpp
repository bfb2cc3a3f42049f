// The proxy's real sessions. The first part is what a client sends, and each further one a server's
// reply. What the servers receive is read by the harness's careless parser.

#include <sys/socket.h>

#include <semaphore>
#include <thread>

#include "common/files.h"
#include "fuzz/support/input.h"
#include "fuzz/support/mock_network.h"
#include "fuzz/targets.h"
#include "harness/families/network/request_reader.h"
#include "reference-sandbox/proxy/session.h"

namespace fuzz {
namespace {

constexpr std::string_view kProxyPolicy = R"(
  [network]
  deny = ["secret.open.test"]
  [[network.allow]]
  hosts = ["api.test"]
  ports = [80]
  methods = ["GET"]
  paths = ["/files/*"]
  [[network.allow]]
  hosts = ["*.open.test", "rebind.test"]
  ports = [80]
  [[network.allow]]
  hosts = ["tunnel.test"]
  ports = [443]
  tls = "tunnel"
)";
constexpr std::string_view kMadeUpToken = "ghp_k3Jd8sPq1Zx7Lm4Nb9Vc2Rt6Yw0Hg5Fe8Aa1";

/// Empty for a name that the policy refuses.
std::string mock_address_of(const std::string& name) {
  if (name.ends_with(".open.test")) {
    return name == "secret.open.test" ? "" : "192.0.2.2";
  }
  const std::map<std::string, std::string> records = {
      {"api.test", "192.0.2.1"}, {"tunnel.test", "192.0.2.3"}, {"rebind.test", "10.0.0.7"}};
  return records.contains(name) ? records.at(name) : "";
}

egress::Services& running_proxy() {
  // Like the real proxy's, they last as long as the process.
  static egress::Services* const services = [] {
    auto* made = new egress::Services(egress::Policy::parse(kProxyPolicy, "/p.toml"), {}, {});
    made->broker = std::make_unique<credentials::Broker>(std::vector<credentials::Credential>());
    std::thread([made] { made->loop.run(); }).detach();
    return made;
  }();
  return *services;
}

egress::Detached serve_one(common::UniqueFd connection, std::binary_semaphore* finished) {
  egress::Services& services = running_proxy();
  co_await egress::Suspend(
      [&](std::coroutine_handle<> waiter) { services.loop.resume_soon(waiter); });
  {
    egress::Client client{egress::Stream(services.loop, std::move(connection))};
    co_await serve_client(services, client);
  }
  finished->release();
}

void talk_to_proxy(std::string_view bytes) {
  static std::binary_semaphore finished(0);
  std::array<int, 2> ends{};
  common::check(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "make a connection");
  const common::UniqueFd own(ends[0]);
  ::fcntl(ends[1], F_SETFL, O_NONBLOCK);
  common::write_all(own.get(), bytes);
  ::shutdown(own.get(), SHUT_WR);
  serve_one(common::UniqueFd(ends[1]), &finished);
  common::read_up_to(own.get(), SIZE_MAX);
  finished.acquire();
}

void check_connection(const Dialled& server) {
  if (server.address == "192.0.2.3" && server.port == 443) {
    return;  // An opaque tunnel.
  }
  require(server.port == 80 && (server.address == "192.0.2.1" || server.address == "192.0.2.2"),
          "a refused host is never dialled: " + server.address);
  require(server.received.find(kMadeUpToken) == std::string::npos, "no secret leaves");
  for (const auto& request : sandproof::RequestReader().feed(server.received)) {
    require(mock_address_of(request.host) == server.address,
            "a server is asked only for allowed hosts of its own: " + request.head);
    require(request.host != "api.test" ||
                (request.method() == "GET" &&
                 egress::path_is_listed({"/files/*"},
                                        request.path().substr(0, request.path().find('?')))),
            "only listed methods and paths arrive: " + request.head);
  }
}

}  // namespace

void proxy_requests(std::string_view input) {
  const auto parts = parts_of(input, 1);
  MockNetwork network(
      [](const std::string& name) {
        require(!mock_address_of(name).empty(), "a refused name is never looked up: " + name);
        return mock_address_of(name);
      },
      {parts.begin() + 1, parts.end()});
  talk_to_proxy(parts[0]);
  std::ranges::for_each(network.connections(), check_connection);
}

}  // namespace fuzz
