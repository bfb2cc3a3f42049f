#include <sys/resource.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <iostream>
#include <map>
#include <span>

#include "common/config_table.h"
#include "common/files.h"
#include "reference-sandbox/egress/confinement.h"
#include "reference-sandbox/egress/server.h"
#include "reference-sandbox/service/startup.h"

namespace egress {
namespace {

void raise_descriptor_limit(size_t wanted) {
  rlimit limit{};
  common::check(::getrlimit(RLIMIT_NOFILE, &limit), "read the descriptor limit");
  limit.rlim_cur = std::clamp<rlim_t>(wanted, limit.rlim_cur, limit.rlim_max);
  common::check(::setrlimit(RLIMIT_NOFILE, &limit), "raise the descriptor limit");
}

/// The roots that the workload needs in order to accept what it will be shown.
std::string trust_bundle(const Services& services) {
  std::string bundle = services.authority ? services.authority->certificate_pem() : "";
  if (services.policy.uses(TlsMode::kTunnel)) {
    bundle += services.policy.upstream_roots + system_roots();
  }
  return bundle;
}

[[noreturn]] void run_proxy(service::Startup& startup) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  Services services(Policy::parse(startup.policy_text(), startup.text("policy-name")),
                    startup.take("audit"));
  raise_descriptor_limit(descriptors_needed(services.policy));
  Server server(services, startup.take("listen"));
  const std::string bundle = trust_bundle(services);
  confine_process();
  startup.announce_ready({}, bundle);
  server.run();
}

}  // namespace
}  // namespace egress

int main(int argc, char** argv) {
  // Outlives any explanation: once the ready descriptor closes, the launcher ends this process.
  std::optional<service::Startup> startup;
  try {
    egress::run_proxy(startup.emplace(std::vector<std::string>(argv + 1, argv + argc)));
  } catch (const std::exception& error) {
    std::cerr << common::describe("sandcell-proxy", error);
    return 125;
  }
}
