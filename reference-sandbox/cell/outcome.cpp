#include "reference-sandbox/cell/outcome.h"

#include "common/text.h"
#include "common/units.h"

namespace cell {

std::string explain_outcome(const Plan& plan, const Outcome& outcome) {
  if (!outcome.stopped_for.empty()) {
    return common::concat("sandcell: ended by ", outcome.stopped_for, "\n");
  }
  if (!outcome.limit) {
    return {};
  }
  const Usage& usage = outcome.usage;
  return common::concat(
      "sandcell: ended by the limit ", common::name_of(*outcome.limit), " (",
      format_limit(*outcome.limit, plan.limits[*outcome.limit].value_or(0)), ") after ",
      common::format_duration(usage.wall_time), "; used ", common::format_duration(usage.cpu_time),
      " of CPU, ",
      usage.peak_memory ? common::format_bytes(*usage.peak_memory) + " of memory, " : "",
      common::format_bytes(usage.output_bytes), " of output\n");
}

// By hand, to keep a JSON library out of the launcher.
std::string outcome_json(const Plan& plan, const std::string& id, const Outcome& outcome) {
  const auto number = [](std::optional<uint64_t> value) {
    return value ? std::to_string(*value) : "null";
  };
  const std::string_view reason = outcome.failed                 ? "failure"
                                  : outcome.limit                ? common::name_of(*outcome.limit)
                                  : outcome.killed               ? "killed"
                                  : !outcome.stopped_for.empty() ? "audit"
                                                                 : "exit";
  const std::string trail =
      !plan.services.contains(Service::Audit)
          ? ""
          : common::concat(
                R"(,"trail":{"file":)",
                common::json_quote(common::printable(
                    common::concat(plan.service_policy.trail.directory, "/", id, ".jsonl"))),
                R"(,"head":)",
                outcome.trail_head.empty() ? "null" : common::json_quote(outcome.trail_head), "}");
  const Usage& usage = outcome.usage;
  return common::concat(
      R"({"version":1,"id":")", id, R"(","tenant":")", plan.tenant, R"(","task":")", plan.task,
      R"(","status":)", number(outcome.status), R"(,"reason":")", reason, R"(","held":)",
      number(outcome.held), R"(,"usage":{"wall_ms":)", number(usage.wall_time.count()),
      R"(,"cpu_ms":)", number(usage.cpu_time.count()), R"(,"output_bytes":)",
      number(usage.output_bytes), R"(,"peak_memory_bytes":)", number(usage.peak_memory),
      R"(,"peak_processes":)", number(usage.peak_processes), "}", trail, "}\n");
}

}  // namespace cell
