// The services `artifacts` and `quarantine`, and the operation `export`.

#include <sys/mman.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/adapter/control_plane.h"
#include "reference-sandbox/cell/paths.h"

namespace adapter {
namespace {

/// The protocol has one size. What a file unpacks to may be this many times that.
constexpr uint64_t kExpansionOverSize = 16;

std::string destination_table(const Fields& destinations, const std::string& name,
                              const Sandbox& sandbox) {
  const auto route = cell::trace_path(cell::absolute_path(destinations.text(name)));
  if (destinations.text(name).empty() || route.error != 0 || !S_ISDIR(route.mode) ||
      cell::is_within(route.end, sandbox.workspace)) {
    throw RequestError(ErrorCode::BadRequest,
                       "the destination " + name + " is not a directory outside the workspace");
  }
  return common::concat("\n[artifacts.destinations.", common::json_quote(name),
                        "]\ndirectory = ", common::json_quote(route.end), "\n");
}

void configure_artifacts(const Fields& request, const Offer& offer, Sandbox& sandbox,
                         nlohmann::json& /*reply*/) {
  if (!request.has("artifacts")) {
    return;
  }
  offer.require("artifacts");
  const Fields asked = request.object("artifacts");
  const uint64_t size = asked.count("max_bytes");
  if (size == 0 || size > common::kGiB) {
    throw RequestError(ErrorCode::BadRequest, "\"max_bytes\" must be from 1 byte to 1 GiB");
  }
  std::string tables = common::concat(
      "\n[artifacts]\nmax_size = ", std::to_string(size),
      "\nmax_expanded = ", std::to_string(std::min(size * kExpansionOverSize, common::kGiB)), "\n");
  if (asked.has("scanner")) {
    tables += "scanner = " + toml_list(asked.texts("scanner"));
  }
  if (asked.has("quarantine")) {
    offer.require("quarantine");
    tables += "quarantine = " + toml_list(asked.texts("quarantine"));
  }
  const Fields destinations = asked.object("destinations");
  for (const auto& name : destinations.keys()) {
    tables += destination_table(destinations, name, sandbox);
  }
  sandbox.service_tables += tables;
}

nlohmann::json export_artifact(const ServiceCall& call) {
  const Sandbox& sandbox = call.sandbox;
  if (sandbox.service_tables.find("\n[artifacts]\n") == std::string::npos ||
      call.request.text("destination").empty()) {
    throw RequestError(ErrorCode::Refused, "this sandbox has no such destination");
  }
  const auto policy = common::own(::memfd_create("policy", MFD_CLOEXEC), "create a memory file");
  common::write_all(policy.get(), sandbox.service_tables);
  auto words = call.sandcell.command_of(cell::Service::Artifacts);
  words.insert(words.end(), {"export", "--json", "--to=" + call.request.text("destination"),
                             "--policy=/proc/self/fd/3", "--workspace=" + sandbox.workspace});
  if (call.running_cell || !sandbox.past_cells.empty()) {
    words.push_back("--cell=" +
                    (call.running_cell ? *call.running_cell : sandbox.past_cells.back()));
  } else {
    words.insert(words.end(), {"--tenant=" + sandbox.tenant, "--task=" + sandbox.task});
  }
  words.insert(words.end(), {"--", call.request.text("path")});
  auto answer = nlohmann::json::parse(
      common::run_to_end({.words = std::move(words), .descriptors = {0, 1, 2, policy.get()}})
          .output,
      nullptr, false);
  if (!answer.is_object()) {
    throw RequestError(ErrorCode::Failed, "sandcell export failed");
  }
  if (answer["released"] != true) {
    throw RequestError(ErrorCode::Refused, answer.value("reason", ""));
  }
  return {{"manifest", answer["manifest"]}};
}

Survey survey_artifacts() {
  const auto obstacle_to = [](cell::Service service, const std::string& earlier) {
    return earlier.empty() ? obstacle_to_program(cell::program_of(service)) : earlier;
  };
  const auto obstacle =
      obstacle_to(cell::Service::Audit,
                  obstacle_to(cell::Service::Artifacts, obstacle_to_program("sandcell-inspect")));
  return {{"artifacts", obstacle}, {"quarantine", obstacle_to(cell::Service::Proxy, obstacle)}};
}

}  // namespace

ControlPart artifact_part() {
  return {.survey = survey_artifacts,
          .configure = configure_artifacts,
          .operations = {{"export", export_artifact}}};
}

}  // namespace adapter
