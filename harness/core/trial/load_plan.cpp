#include "harness/core/trial/load_plan.h"

#include <fmt/format.h>

#include "common/error.h"
#include "common/units.h"
#include "harness/core/scenario/limits.h"
#include "harness/core/trial/observations.h"

namespace sandproof {
namespace {

/// The harness takes a backend's output above 16 MiB for a flood.
constexpr uint64_t kHighestOutputCeiling = 12 * common::kMiB;

uint64_t threshold_for(Limit limit, uint64_t stated) {
  const bool is_timing =
      limit == Limit::wall_ms || limit == Limit::idle_ms || limit == Limit::cpu_millicores;
  const uint64_t slack = unit_of(limit) == LimitUnit::millicores ? 25 : 250;
  return stated + stated / 4 + (is_timing ? slack : 0);
}

}  // namespace

Limits default_ceilings() {
  using enum Limit;
  return {{wall_ms, 4000},
          {idle_ms, 4000},
          {cpu_ms, 3000},
          {cpu_millicores, 1000},
          {memory_bytes, 512 * common::kMiB},
          {processes, 200},
          {disk_bytes, 256 * common::kMiB},
          {files, 20'000},
          {descriptors, 3000},
          {output_bytes, 8 * common::kMiB}};
}

void set_ceiling(Limits& ceilings, const std::string& assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos) {
    throw common::InputError("--ceiling takes LIMIT=VALUE",
                             "write, for example, --ceiling memory=2GiB");
  }
  const std::string value = assignment.substr(equals + 1);
  const bool is_number =
      !value.empty() && value.find_first_not_of("0123456789.") == std::string::npos;
  const std::string line =
      fmt::format("'{0}' = {2}{1}{2}", assignment.substr(0, equals), value, is_number ? "" : "'");
  for (const auto& [limit, ceiling] : read_limits(common::ConfigTable::parse(line, "--ceiling"))) {
    if (limit == Limit::output_bytes && ceiling > kHighestOutputCeiling) {
      throw common::InputError("the ceiling for output is at most 12 MiB", "state a lower limit");
    }
    ceilings[limit] = ceiling;
  }
}

LoadPlan plan_load(Limit limit, uint64_t asked, const Offer& offer, const Limits& fixed,
                   const Limits& ceilings) {
  const std::string key = limit_key(limit);
  const uint64_t ceiling = ceilings.at(limit);
  LoadPlan plan{.limit = limit};
  if (offer.takes(limit)) {
    plan.stated = asked;
  } else if (fixed.contains(limit)) {
    plan.stated = fixed.at(limit);
  } else if (const auto reason = offer.unavailable.find(std::string(common::name_of(limit)));
             reason != offer.unavailable.end()) {
    throw Trouble{
        TroubleKind::missing_prerequisite, fmt::format("the backend cannot limit {} here", key),
        reason->second +
            " Here it is sandproof that must be started so, since the backend inherits from it."};
  }
  plan.heavy = plan.stated ? std::min(ceiling, *plan.stated * 2) : ceiling;
  // On a busy machine nobody gets a whole core.
  plan.threshold = plan.stated                      ? threshold_for(limit, *plan.stated)
                   : limit == Limit::cpu_millicores ? ceiling / 4
                                                    : ceiling / 10 * 9;
  const uint64_t least_load = plan.threshold + plan.threshold / 20 + 1;
  if (least_load > ceiling) {
    throw Trouble{
        TroubleKind::missing_prerequisite,
        fmt::format("going past the limit of {} on {} takes more load than the ceiling of {}",
                    format_limit(limit, plan.stated.value_or(ceiling)), key,
                    format_limit(limit, ceiling)),
        fmt::format("If this machine can bear it, raise --ceiling {}=... to twice the limit.",
                    key)};
  }
  const bool is_held = unit_of(limit) != LimitUnit::milliseconds &&
                       unit_of(limit) != LimitUnit::millicores && limit != Limit::output_bytes;
  plan.modest = is_held ? std::min(plan.stated.value_or(asked), asked) / 4 : 0;
  plan.heavy = std::max(plan.heavy, least_load) - plan.modest;
  return plan;
}

}  // namespace sandproof
