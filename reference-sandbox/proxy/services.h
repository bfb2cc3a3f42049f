#pragma once

#include <optional>

#include "reference-sandbox/credentials/broker.h"
#include "reference-sandbox/credentials/renewal.h"
#include "reference-sandbox/egress/budget.h"
#include "reference-sandbox/egress/events.h"
#include "reference-sandbox/egress/io/workers.h"
#include "reference-sandbox/egress/quarantine.h"
#include "reference-sandbox/egress/tls/authority.h"
#include "reference-sandbox/egress/upstreams.h"

namespace egress {

/// What all of a task's connections share. It lasts as long as the process.
struct Services {
  Services(Policy accepted, common::UniqueFd recorder, common::UniqueFd vetter,
           common::UniqueFd refusals = {})
      : policy(std::move(accepted)),
        events(policy, std::move(recorder), std::move(refusals)),
        quarantine(loop, policy, std::move(vetter)) {
    if (policy.uses(TlsMode::kTerminate)) {
      authority.emplace();
    }
  }

  const Policy policy;
  EventLoop loop;
  EventLog events;
  Quarantine quarantine;
  std::unique_ptr<credentials::Broker> broker;
  credentials::Renewal renewal{loop};
  Budget budget{policy.budget};
  UploadMemory upload_memory{policy};
  Workers scanners{loop, 2};
  Upstreams upstreams{loop, policy};
  std::optional<Authority> authority;
};

}  // namespace egress
