// The services `audit` and `alerts`, and the trails that other services imply.

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/spawn.h"
#include "common/text.h"
#include "reference-sandbox/adapter/control_plane.h"
#include "reference-sandbox/audit/alerts.h"
#include "reference-sandbox/audit/chain.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/policy.h"
#include "reference-sandbox/cell/state.h"
#include "reference-sandbox/cell/transient_directory.h"

namespace adapter {
namespace {

/// Leaves room in the protocol's line for the rest of the reply.
constexpr size_t kTrailPageSize = kLongestLine - 4096;
constexpr size_t kLongestRelayedField = 16384;
constexpr int kDeepestRelayedField = 8;

std::string alert_tables(const Fields& alerts) {
  std::string tables;
  for (const auto& name : alerts.keys()) {
    if (!common::parse_enum<audit::Pattern>(name)) {
      throw RequestError(ErrorCode::Unsupported, "unknown pattern " + name);
    }
    const Fields rule = alerts.object(name);
    const auto threshold = std::min<uint64_t>(rule.count("threshold"), INT64_MAX);
    tables += common::concat("\n[audit.alerts.", name, "]\nthreshold = ", std::to_string(threshold),
                             "\nterminate = ", rule.flag("terminate") ? "true" : "false", "\n");
  }
  return tables;
}

cell::ServicePolicy services_of(const Sandbox& sandbox) {
  return cell::parse_policy(sandbox.service_tables, "/create", "").services;
}

void configure_trail(const Fields& request, const Offer& offer, Sandbox& sandbox,
                     nlohmann::json& /*reply*/) {
  std::string alerts;
  if (request.has("audit")) {
    const Fields asked = request.object("audit");
    const auto route = cell::trace_path(cell::absolute_path(asked.text("directory")));
    if (asked.text("directory").empty() || route.error != 0 || !S_ISDIR(route.mode)) {
      throw RequestError(ErrorCode::BadRequest, "the trail's \"directory\" is not a directory");
    }
    sandbox.trail_directory = route.end;
    alerts = asked.has("alerts") ? alert_tables(asked.object("alerts")) : "";
  } else if (services_of(sandbox).wanted.contains(cell::Service::Audit)) {
    // Nobody asked to keep this one, and only this sandbox's own operations will read it.
    const auto directory = std::make_shared<cell::TransientDirectory>(cell::runtime_directory());
    sandbox.trail_directory = directory->path();
    sandbox.possessions.push_back(directory);
  } else {
    return;
  }
  offer.require("audit");
  sandbox.service_tables +=
      common::concat("\n[audit]\ndirectory = ", common::json_quote(sandbox.trail_directory), "\n");
  for (const char* key : {"user", "objective"}) {
    if (request.has(key) && !common::trim(request.text(key)).empty()) {
      sandbox.service_tables +=
          common::concat(key, " = ", common::json_quote(request.text(key)), "\n");
    }
  }
  sandbox.service_tables += alerts;
  services_of(sandbox);  // So that what the launcher would refuse is refused now.
}

/// Oldest first. A launcher that was killed has left a trail, but no report of its cell.
std::vector<std::string> trail_files(const ServiceCall& call) {
  std::vector<std::string> files;
  files.reserve(call.sandbox.past_cells.size() + 1);
  for (const auto& id : call.sandbox.past_cells) {
    files.push_back(common::concat(call.sandbox.trail_directory, "/", id, audit::kTrailSuffix));
  }
  std::error_code missing;
  for (const auto& entry :
       std::filesystem::directory_iterator(call.sandbox.trail_directory, missing)) {
    if (entry.path().extension() == audit::kTrailSuffix &&
        std::ranges::count(files, entry.path().native()) == 0) {
      files.push_back(entry.path());
    }
  }
  return files;
}

bool is_nested_deeper(const nlohmann::json& value, int depth) {
  return value.is_structured() &&
         (depth == 0 || std::any_of(value.begin(), value.end(), [&](const nlohmann::json& inner) {
            return is_nested_deeper(inner, depth - 1);
          }));
}

/// The record within the protocol's limits and in its words.
nlohmann::json relayed_record(std::string_view line) {
  auto record = nlohmann::json::parse(line);
  for (auto& value : record) {
    if (line.size() > kTrailPageSize / 2 && value.dump().size() > kLongestRelayedField) {
      value = common::shorten(value.dump(), kLongestRelayedField);
    } else if (is_nested_deeper(value, kDeepestRelayedField)) {
      value = value.dump();
    }
  }
  if (record.contains("stopped")) {
    record["decision"] = "refused";
  }
  return record;
}

nlohmann::json read_out_trail(const ServiceCall& call) {
  if (call.sandbox.trail_directory.empty()) {
    throw RequestError(ErrorCode::BadRequest, "this sandbox has no trail");
  }
  uint64_t skipped = call.request.has("from") ? call.request.count("from") : 0;
  auto records = nlohmann::json::array();
  size_t size = 0;
  bool intact = true;
  for (const auto& file : trail_files(call)) {
    auto words = call.sandcell.command_of(cell::Service::Audit);
    words.insert(words.end(), {"audit", "show", "--json", "--tenant", call.sandbox.tenant, "--task",
                               call.sandbox.task, file});
    const auto shown = common::run_to_end({.words = std::move(words)});
    intact = intact && shown.status == 0;
    for (const auto& line : common::split(shown.output, '\n')) {
      if (skipped > 0) {
        --skipped;
      } else if (size <= kTrailPageSize) {
        auto record = relayed_record(line);
        size += record.dump().size() + 1;
        if (size <= kTrailPageSize) {
          records.push_back(std::move(record));
        }
      }
    }
  }
  return {{"records", std::move(records)}, {"more", size > kTrailPageSize}, {"intact", intact}};
}

Survey survey_audit() {
  const auto obstacle = obstacle_to_program(cell::program_of(cell::Service::Audit));
  return {{"audit", obstacle}, {"alerts", obstacle}};
}

}  // namespace

ControlPart audit_part() {
  return {.survey = survey_audit,
          .configure = configure_trail,
          .operations = {{"trail", read_out_trail}}};
}

}  // namespace adapter
