#include "reference-sandbox/proxy/proxy.h"

#include <sys/resource.h>

#include <algorithm>
#include <map>

#include "reference-sandbox/credentials/revocation.h"
#include "reference-sandbox/credentials/revoke.h"
#include "reference-sandbox/proxy/server.h"
#include "reference-sandbox/service/confinement.h"
#include "reference-sandbox/service/control.h"

namespace egress {
namespace {

void raise_descriptor_limit(size_t wanted) {
  rlimit limit{};
  common::check(::getrlimit(RLIMIT_NOFILE, &limit), "read the descriptor limit");
  limit.rlim_cur = std::clamp<rlim_t>(wanted, limit.rlim_cur, limit.rlim_max);
  common::check(::setrlimit(RLIMIT_NOFILE, &limit), "raise the descriptor limit");
}

/// With a root of its own the workload could pose as a credential's host, and with a link it could
/// have events appended to any file.
void refuse_changeable_files(const service::Startup& startup) {
  const auto network = startup.policy().table("network");
  for (const char* key : {"upstream_ca", "events"}) {
    if (network && network->has(key)) {
      std::ignore = startup.surroundings().trusted_path(*network, key);
    }
  }
}

/// The roots that the workload needs in order to accept what it will be shown.
std::string trust_bundle(const Services& services) {
  std::string bundle = services.authority ? services.authority->certificate_pem() : "";
  if (services.policy.uses(TlsMode::kTunnel)) {
    bundle += services.policy.upstream_roots + system_roots();
  }
  return bundle;
}

/// The cell's own servers are reached directly, except by a name that a rule gives to the host's.
std::string cells_own_names(const Policy& policy) {
  std::vector<std::string> names;
  for (const char* name : {"localhost", "127.0.0.1", "[::1]", "0.0.0.0", "cell"}) {
    const Host host = Host::parse(name).value();
    if (std::ranges::none_of(policy.rules, [&](const Rule& rule) {
          return std::ranges::any_of(rule.hosts,
                                     [&](const HostPattern& each) { return each.matches(host); });
        })) {
      names.push_back(host.name());
    }
  }
  return common::join(names, ",");
}

/// The cell's variables. The recorder learns of each secret before anything can be sent with it.
std::map<std::string, std::string> hand_out_handles(Services& services) {
  std::map<std::string, std::string> variables{{"NO_PROXY", cells_own_names(services.policy)}};
  for (const credentials::Credential& credential : services.broker->credentials()) {
    services.events.trail().conceal(credential.secret);
    variables[credential.variable] = credential.handle;
  }
  return variables;
}

}  // namespace

void run_proxy(service::Startup& startup, const MakeBroker& make_broker) {
  // First, so that a revocation can queue while the secrets are fetched.
  const std::string id = startup.text("cell");
  common::UniqueFd control =
      id.empty() ? common::UniqueFd() : service::listen_for_control(id, cell::Service::Proxy);
  refuse_changeable_files(startup);
  Services services(Policy::parse(startup.policy_text(), startup.text("policy-name"),
                                  startup.surroundings().variables),
                    startup.take("audit"), startup.take("artifacts"), startup.take("refusals"));
  services.broker = make_broker(credentials::read_credentials(startup, services.policy));
  services.renewal.begin(services.broker->credentials());
  if (startup.surroundings().variables.contains(credentials::kRevokedVariable)) {
    services.broker->revoke();
  }
  std::optional<credentials::RevocationListener> revocations;
  if (control) {
    revocations.emplace(services.loop, std::move(control), *services.broker, services.events)
        .serve();
  }
  raise_descriptor_limit(descriptors_needed(services.policy));
  Server server(services, startup.take("listen"));
  const std::string bundle = trust_bundle(services);
  service::confine({.readable = places_of_system_roots(), .network = true});
  startup.announce_ready(hand_out_handles(services), bundle);
  server.run();
}

}  // namespace egress
