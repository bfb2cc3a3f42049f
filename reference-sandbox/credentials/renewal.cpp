#include "reference-sandbox/credentials/renewal.h"

#include <algorithm>
#include <cstdio>

namespace credentials {

void Renewal::begin(const std::vector<Credential>& all) {
  for (const Credential& credential : all) {
    if (credential.refresh) {
      states_[credential.name] = {egress::Clock::now(), egress::after(*credential.refresh)};
    }
  }
  if (!states_.empty()) {
    helper_.emplace([&](const std::string& name, int /*input*/) {
      return states_.contains(name) ? std::ranges::find(all, name, &Credential::name)->fetch() : "";
    });
  }
}

egress::Task<> Renewal::renew_if_due(const Credential& credential, Broker& broker,
                                     egress::EventLog& events) {
  const auto found = states_.find(credential.name);
  if (found == states_.end() || egress::Clock::now() < found->second.due) {
    co_return;
  }
  State& state = found->second;
  const bool is_first = !std::exchange(state.is_under_way, true);
  std::string secret;
  const std::function<void()> work = [&] {
    try {
      secret = is_first ? helper_->start(credential.name).answer() : "";
    } catch (const std::exception& error) {
      std::fputs(common::describe("sandcell: cannot renew the credential " + credential.name, error)
                     .c_str(),
                 stderr);
    }
  };
  co_await asker_.run(work);
  if (is_first) {
    state = {egress::Clock::now(), egress::after(*credential.refresh)};
  }
  if (!secret.empty() && secret != credential.secret) {
    events.trail().conceal(secret);
    broker.replace_secret(credential.name, secret);
  }
}

// A workload can have requests turned down at will, and must not have the command run without end.
void Renewal::hasten(const Credential& credential) {
  if (const auto found = states_.find(credential.name); found != states_.end()) {
    found->second.due =
        std::min(found->second.due, found->second.fetched + std::chrono::seconds(5));
  }
}

}  // namespace credentials
