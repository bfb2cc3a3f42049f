#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reference-sandbox/adapter/sandbox.h"

// The adapter's side of the services around a cell: docs/adapters.md.
namespace adapter {

/// Each service's name in the protocol, with what stands in its way; empty if nothing does.
using Survey = std::vector<std::pair<std::string, std::string>>;

/// An operation on one sandbox.
struct ServiceCall {
  const Fields& request;
  Sandbox& sandbox;
  /// The id of its cell, if a command is running.
  std::optional<std::string> running_cell;
  const Sandcell& sandcell;
};

struct ServiceOperation {
  std::string name;
  /// Returns the reply's fields. Throws RequestError.
  nlohmann::json (*carry_out)(const ServiceCall& call);
};

/// One part of the control plane.
struct ControlPart {
  Survey (*survey)() = nullptr;
  /// Adds what `create` asks of this part to the sandbox and to the reply.
  void (*configure)(const Fields& request, const Offer& offer, Sandbox& sandbox,
                    nlohmann::json& reply) = nullptr;
  std::vector<ServiceOperation> operations;
};

std::span<const ControlPart> control_plane();

// One file each.
ControlPart credential_part();
ControlPart tool_part();
ControlPart artifact_part();
ControlPart audit_part();
ControlPart fault_part();

/// Why the program cannot be run from beside sandcell; empty if it can.
std::string obstacle_to_program(const char* program);

/// A TOML array of texts, and the end of the line.
std::string toml_list(std::vector<std::string> texts);

}  // namespace adapter
