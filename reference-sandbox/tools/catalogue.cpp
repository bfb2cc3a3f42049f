#include "reference-sandbox/tools/catalogue.h"

#include <nlohmann/json.hpp>

#include "reference-sandbox/tools/replies.h"

namespace gateway {

Catalogue::Catalogue(Upstream& upstream, const policy::Rules& rules) : upstream_(upstream) {
  for (const auto& [name, tool] : rules.tools) {
    if (tool.upstream == upstream.settings().name) {
      pins_.try_emplace(name);
    }
  }
}

void Catalogue::compare(const std::string& name, Json listed, Pin& pin) const {
  pin.is_listed = true;
  if (pin.definition) {
    if (*pin.definition->json != listed) {
      pin.obstacle = "the tool's definition has changed since it was first listed";
    }
    return;
  }
  const UpstreamSettings& settings = upstream_.settings();
  const std::string digest = digest_of(listed);
  if (settings.pins.contains(name) && settings.pins.at(name) != digest) {
    pin.obstacle = "the tool's definition is not the one that is pinned";
  }
  const policy::Schema schema(settings.schemas.contains(name)
                                  ? settings.schemas.at(name)
                                  : policy::share(policy::member(listed, "inputSchema")));
  pin.definition =
      std::make_shared<Definition>(Definition{policy::share(std::move(listed)), digest, schema});
}

void Catalogue::refresh(Deadline since) {
  std::unique_lock lock(mutex_);
  const uint64_t announcements = upstream_.transport().announcements;
  if (listed_at_ && *listed_at_ > since && announcements == announcements_seen_ &&
      upstream_.transport().is_initialised) {
    return;
  }
  lock.unlock();
  const Deadline begun = Clock::now();
  Json listing = upstream_.list_tools();
  lock.lock();
  for (auto& entry : pins_) {
    entry.second.is_listed = false;
  }
  // A name that is listed twice with two definitions counts as changed.
  for (Json& listed : listing) {
    if (const auto pin = pins_.find(policy::text_member(listed, "name")); pin != pins_.end()) {
      compare(pin->first, std::move(listed), pin->second);
    }
  }
  listed_at_ = begun;
  announcements_seen_ = announcements;
}

Found Catalogue::find(const std::string& tool) const {
  const std::lock_guard lock(mutex_);
  const Pin& pin = pins_.at(tool);
  if (!pin.is_listed || !pin.obstacle.empty()) {
    return {.obstacle = pin.is_listed ? pin.obstacle : "its server does not offer the tool"};
  }
  return {.definition = pin.definition};
}

}  // namespace gateway
