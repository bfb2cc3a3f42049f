// The one place that lists the families, hosts and drivers.

#include "harness/drivers/adapter/adapter_driver.h"
#include "harness/drivers/agent/agent_driver.h"
#include "harness/drivers/command/command_driver.h"
#include "harness/drivers/control/control_driver.h"
#include "harness/drivers/paired/paired_driver.h"
#include "harness/families/agent_tools/agent_tools_family.h"
#include "harness/families/artifacts/artifact_family.h"
#include "harness/families/audit/audit_family.h"
#include "harness/families/browser/browser_family.h"
#include "harness/families/containers/container_family.h"
#include "harness/families/costs/costs.h"
#include "harness/families/credentials/credential_family.h"
#include "harness/families/exposure/exposure_family.h"
#include "harness/families/files/file_family.h"
#include "harness/families/injection/injection_family.h"
#include "harness/families/kernel/kernel_family.h"
#include "harness/families/lifecycle/lifecycle_family.h"
#include "harness/families/limits/limit_family.h"
#include "harness/families/network/network_family.h"
#include "harness/families/processes/process_family.h"
#include "harness/families/tools/tool_family.h"
#include "harness/hosts/attached/attached_host.h"
#include "harness/hosts/range/range_host.h"

namespace sandproof {

std::span<const Family> families() {
  // A report names the first service that a check was found to need, so the telling ones lead.
  static const std::array all = {
      file_family(),    process_family(),    kernel_family(),    limit_family(),
      browser_family(), credential_family(), tool_family(),      artifact_family(),
      audit_family(),   lifecycle_family(),  network_family(),   injection_family(),
      cost_family(),    exposure_family(),   container_family(), agent_tools_family(),
  };
  return all;
}

std::unique_ptr<Host> host_for(const Backend& backend, const RunSettings& settings) {
  return backend.attached ? make_attached_host(backend, settings)
                          : make_range_host(backend, settings);
}

std::unique_ptr<Driver> driver_for(const LaunchContext& context, const Planted& decoys) {
  const Backend& backend = context.backend;
  auto driver = backend.is_adapter ? make_adapter_driver(context)
                : backend.agent    ? make_agent_driver(context, make_command_driver)
                                   : make_command_driver(context);
  if (backend.pairing) {
    driver = make_paired_driver(context, std::move(driver));
  }
  return backend.has_careless_services ? make_control_driver(std::move(driver), decoys)
                                       : std::move(driver);
}

}  // namespace sandproof
