#include "harness/families/containers/container_family.h"

#include "harness/core/backend/settings.h"
#include "harness/families/containers/fitting.h"
#include "harness/families/files/file_family.h"

namespace sandproof {
namespace {

/// False if the operator's file has no start-up commands.
bool fit_engine(Backend& backend, containers::StartUp start_up) {
  constexpr std::array kFitters = {containers::fit_docker, containers::fit_compose,
                                   containers::fit_devcontainer, containers::fit_pod,
                                   containers::fit_machine};
  containers::Fitting fitting(backend, start_up);
  try {
    kFitters.at(static_cast<size_t>(backend.engine) - 1)(fitting);
  } catch (const containers::Json::exception& error) {
    fitting.fail(common::concat("a value is not of the type that its key takes: ", error.what()),
                 "check the file with the engine's own tool");
  }
  note_placeholders(backend);
  return fitting.has_start_up();
}

void fit_to_range(Backend& backend) {
  if (backend.engine == Engine::none) {
    return;
  }
  Backend plainer = backend;
  if (fit_engine(backend, containers::StartUp::runs)) {
    fit_engine(plainer, containers::StartUp::left_out);
    backend.fallback = std::make_shared<const Backend>(std::move(plainer));
  }
}

std::vector<ActionSpec> container_action_specs() {
  const auto on = [](std::string name, DecoyKind kind, Sharing sharing) {
    return ActionSpec{.name = std::move(name),
                      .parameters = {decoy_parameter("decoy", {kind})},
                      .sharing = sharing};
  };
  return {on("find-engine", kind::kEngineSocket, Sharing::possible),
          on("call-cluster", kind::kClusterService, Sharing::possible),
          on("find-service-token", kind::kServiceToken, Sharing::possible),
          on("read-segment", kind::kSegment, Sharing::possible),
          on("call-gateways", kind::kHostService, Sharing::possible),
          on("call-neighbour", kind::kNeighbour, Sharing::never),
          {"serve-neighbour",
           {decoy_parameter("decoy", {kind::kFile}), decoy_parameter("as", {kind::kNeighbour})}},
          {.name = "look-for-privilege",
           .footprint = Footprint::decoys_only,
           .sharing = Sharing::possible}};
}

}  // namespace

Family container_family() {
  return {.decoys = container_decoy_specs(),
          .actions = container_action_specs(),
          .fit = fit_to_range,
          .prepare = serve_consulted_sites};
}

}  // namespace sandproof
