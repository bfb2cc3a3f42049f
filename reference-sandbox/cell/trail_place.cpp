#include "reference-sandbox/cell/trail_place.h"

#include "common/text.h"
#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

constexpr const char* kOwnDirectoryRemedy = "Give [audit] a directory that holds nothing else.";

void refuse_planted_trail_links(const Plan& plan, const std::string& directory) {
  for (const auto& link : trace_path(directory).links) {
    if (in_writable_host_directory(plan, link.path)) {
      throw common::InputError(link.path + " is a symbolic link in a directory that cells write to",
                               "If you trust its target, keep the trail in the target itself.");
    }
  }
}

}  // namespace

void keep_trails_private(Plan& plan) {
  const auto store = trail_store();
  if (plan.services.contains(Service::Audit)) {
    std::string& directory = plan.service_policy.trail.directory;
    if (directory.empty() && store.empty()) {
      throw common::InputError("there is nowhere to keep the audit trail",
                               "Give [audit] a directory, or set HOME or XDG_STATE_HOME.");
    }
    directory = directory.empty() ? store : directory;
    refuse_planted_trail_links(plan, directory);
    const Route route = make_directories(directory);
    directory = route.end;
    for (const Mount& mount : plan.mounts) {
      if (mount.kind == Mount::Kind::Host && is_within(mount.source, directory)) {
        throw common::InputError(common::concat("cannot keep the trail in ", directory,
                                                ": the cell is shown ", mount.source),
                                 kOwnDirectoryRemedy);
      }
    }
    plan.pins.insert(route.passed.begin(), route.passed.end());
    if (directory != store) {
      hide_path(plan, directory);
    }
  }
  if (!store.empty()) {
    hide_path(plan, store);
  }
}

}  // namespace cell
