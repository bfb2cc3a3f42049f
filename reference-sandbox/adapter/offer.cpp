#include "reference-sandbox/adapter/offer.h"

#include <algorithm>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/adapter/control_plane.h"
#include "reference-sandbox/adapter/messages.h"
#include "reference-sandbox/cell/cgroups.h"

namespace adapter {
namespace {

/// In the order of cell::Limit.
constexpr std::array<const char*, cell::kAllLimits.size()> kLimitNames = {
    "wall_ms",   "idle_ms",    "cpu_ms", "cpu_millicores", "memory_bytes",
    "processes", "disk_bytes", "files",  "descriptors",    "output_bytes"};

Survey survey_services() {
  const auto proxy = obstacle_to_program(cell::program_of(cell::Service::Proxy));
  Survey survey = {
      {"allow-list", proxy},
      {"deny-list", proxy},
      {"browser",
       ::access("/usr/bin/chromium", X_OK) == 0
           ? ""
           : "/usr/bin/chromium cannot be run. Install it: sudo apt-get install chromium"},
      {"persistent-workspace",
       cell::workspace_store().empty() ? "There is no home. Set HOME or XDG_STATE_HOME." : ""},
      {"snapshot", ""},
      {"evidence", obstacle_to_program(cell::kAdminProgram)}};
  for (const ControlPart& part : control_plane()) {
    if (part.survey != nullptr) {
      std::ranges::move(part.survey(), std::back_inserter(survey));
    }
  }
  return survey;
}

}  // namespace

std::string protocol_name(cell::Limit limit) { return kLimitNames.at(static_cast<size_t>(limit)); }

void Offer::require(const std::string& name) const {
  if (const auto found = unavailable.find(name); found != unavailable.end()) {
    throw RequestError(ErrorCode::Unsupported, name + ": " + found->second);
  }
}

Offer make_offer() {
  Offer offer;
  for (const auto& [service, obstacle] : survey_services()) {
    if (obstacle.empty()) {
      offer.services.push_back(service);
    } else {
      offer.unavailable[service] = obstacle;
    }
  }
  const auto own = common::own_cgroups();
  for (const cell::Limit limit : cell::kAllLimits) {
    const auto obstacle = cell::obstacle_to(own, limit);
    if (!obstacle) {
      offer.limits.push_back(protocol_name(limit));
    } else {
      offer.unavailable[protocol_name(limit)] =
          common::concat(obstacle->what(), ". ", obstacle->remedy());
    }
  }
  return offer;
}

}  // namespace adapter
