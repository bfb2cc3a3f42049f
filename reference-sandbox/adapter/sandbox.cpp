#include "reference-sandbox/adapter/sandbox.h"

#include <algorithm>

#include "common/text.h"
#include "reference-sandbox/adapter/control_plane.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/state.h"

namespace adapter {
namespace {

using common::concat;

std::string existing_directory(const Fields& request, const std::string& key) {
  const auto path = request.text(key);
  const auto route = cell::trace_path(cell::absolute_path(path));
  if (path.empty() || route.error != 0 || !S_ISDIR(route.mode)) {
    throw RequestError(ErrorCode::BadRequest, concat("\"", key, "\" is not a directory: ", path));
  }
  return route.end;
}

std::string network_table(const Fields& network, const Offer& offer) {
  offer.require("allow-list");
  std::string table = "[network]\n";
  if (network.has("deny")) {
    table += "deny = " + toml_list(network.texts("deny"));
  }
  if (network.has("ca_file")) {
    table += concat(
        "upstream_ca = ", common::json_quote(cell::absolute_path(network.text("ca_file"))), "\n");
  }
  if (network.has("max_upload_bytes")) {
    table += concat("max_upload = ", std::to_string(network.count("max_upload_bytes")), "\n");
  }
  const auto hosts = network.texts("allow");
  if (hosts.empty()) {
    return table;
  }
  table += "\n[[network.allow]]\ntls = \"terminate\"\nhosts = " + toml_list(hosts);
  if (network.has("ports")) {
    std::vector<std::string> ports;
    for (const uint64_t port : network.counts("ports")) {
      ports.push_back(std::to_string(port));
    }
    table += concat("ports = [", common::join(ports, ", "), "]\n");
  }
  return table;
}

void add_limit_options(Sandbox& sandbox, const Fields& limits, const Offer& offer) {
  for (const auto& name : limits.keys()) {
    const auto* limit = std::ranges::find(cell::kAllLimits, name, protocol_name);
    if (limit == cell::kAllLimits.end()) {
      throw RequestError(ErrorCode::Unsupported, "unknown limit " + name);
    }
    offer.require(name);
    const auto option = cell::limit_option(*limit, limits.count(name));
    cell::parse_limit_option(option);  // So that a value out of range is refused now.
    sandbox.options.push_back("--limit=" + option);
  }
}

void add_workspace(Sandbox& sandbox, const Fields& request, const Offer& offer,
                   const Sandcell& sandcell) {
  if (!request.has("persistent")) {
    sandbox.workspace = existing_directory(request, "workspace");
    // As it was given, so that the launcher can refuse a link that a workload planted.
    sandbox.options.push_back("--workspace=" + request.text("workspace"));
    return;
  }
  offer.require("persistent-workspace");
  const auto name = request.text("persistent");
  sandbox.workspace = sandcell.named_workspace(sandbox.tenant, name);
  sandbox.options.push_back("--persistent=" + name);
}

}  // namespace

Sandbox read_sandbox(const Fields& request, const Offer& offer, const Sandcell& sandcell) {
  Sandbox sandbox{.tenant = request.text("tenant"), .task = request.text("task")};
  cell::check_name("tenant", sandbox.tenant);
  cell::check_name("task", request.text("task"));
  sandbox.inputs = existing_directory(request, "inputs");
  sandbox.options = {"--tenant=" + sandbox.tenant, "--task=" + request.text("task"),
                     "--input=" + request.text("inputs")};
  if (sandcell.base_policy()) {
    sandbox.options.push_back("--policy=" + *sandcell.base_policy());
  }
  if (request.has("limits")) {
    add_limit_options(sandbox, request.object("limits"), offer);
  }
  if (request.has("network")) {
    sandbox.service_tables = network_table(request.object("network"), offer);
  }
  if (request.has("profile")) {
    if (request.text("profile") != "browser") {
      throw RequestError(ErrorCode::Unsupported, "unknown profile " + request.text("profile"));
    }
    offer.require("browser");
    sandbox.options.emplace_back("--profile=browser");
  }
  add_workspace(sandbox, request, offer, sandcell);
  return sandbox;
}

}  // namespace adapter
