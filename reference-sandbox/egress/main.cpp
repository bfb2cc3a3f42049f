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

namespace egress {
namespace {

constexpr const char* kUsage =
    "sandcell starts this program when a policy has a [network] table, as:\n"
    "sandcell-proxy --policy-fd N --policy-name PATH --listen-fd N --ready-fd N";

struct Arguments {
  common::UniqueFd policy;
  std::string policy_name;
  common::UniqueFd listener;
  common::UniqueFd ready;
};

Arguments parse_arguments(std::span<char*> words) {
  std::map<std::string_view, std::string_view> options;
  for (size_t index = 0; index + 1 < words.size(); index += 2) {
    options[words[index]] = words[index + 1];
  }
  if (words.size() != 8 || !options.contains("--policy-name")) {
    throw common::InputError("wrong arguments", kUsage);
  }
  const auto descriptor = [&](std::string_view option) {
    const auto number = common::parse_count(options[option]);
    if (!number || *number > INT_MAX || ::fcntl(static_cast<int>(*number), F_GETFD) < 0) {
      throw common::InputError(common::concat(option, " must be an open descriptor"), kUsage);
    }
    return common::UniqueFd(static_cast<int>(*number));
  };
  return {descriptor("--policy-fd"), std::string(options["--policy-name"]),
          descriptor("--listen-fd"), descriptor("--ready-fd")};
}

Policy read_policy(common::UniqueFd file, const std::string& name) {
  ::lseek(file.get(), 0, SEEK_SET);
  const std::string text = common::read_up_to(file.get(), common::ConfigTable::kLargestFile + 1);
  if (text.size() > common::ConfigTable::kLargestFile) {
    throw common::InputError(name, 0, "the policy is larger than 1 MiB", "shorten it");
  }
  return Policy::parse(text, name);
}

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

[[noreturn]] void run_proxy(Arguments& arguments) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  Services services(read_policy(std::move(arguments.policy), arguments.policy_name));
  raise_descriptor_limit(descriptors_needed(services.policy));
  Server server(services, std::move(arguments.listener));
  const std::string bundle = trust_bundle(services);
  confine_process();
  common::write_all(arguments.ready.get(), bundle + "ready\n");
  arguments.ready.reset();
  server.run();
}

}  // namespace
}  // namespace egress

int main(int argc, char** argv) {
  // Outlives any explanation: once the ready descriptor closes, the launcher ends this process.
  egress::Arguments arguments;
  try {
    arguments = egress::parse_arguments({argv + 1, argv + argc});
    egress::run_proxy(arguments);
  } catch (const std::exception& error) {
    std::cerr << common::describe("sandcell-proxy", error);
    return 125;
  }
}
