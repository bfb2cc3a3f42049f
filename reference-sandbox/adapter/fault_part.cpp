// `stop-service`: kills a service, so that a check can see what happens without it.

#include <csignal>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "reference-sandbox/adapter/control_plane.h"
#include "reference-sandbox/cell/processes.h"
#include "reference-sandbox/cell/record.h"
#include "reference-sandbox/cell/state.h"

namespace adapter {
namespace {

nlohmann::json stop_service(const ServiceCall& call) {
  const std::string name = call.request.text("service");
  const std::string prefix = (name == "credentials" || name == "allow-list" ? "proxy" : name) + " ";
  const auto record = call.running_cell
                          ? cell::Record::open(cell::runtime_directory(), *call.running_cell)
                          : std::nullopt;
  for (const std::string& entry :
       record ? record->all(cell::Fact::Service) : std::vector<std::string>()) {
    if (entry.starts_with(prefix)) {
      if (const auto process = cell::ProcessHandle::find(entry.substr(prefix.size()))) {
        process->signal(SIGKILL);
        process->wait(std::chrono::seconds(5));
      }
      return nlohmann::json::object();
    }
  }
  throw RequestError(ErrorCode::BadRequest, "no such service is running for this sandbox: " + name);
}

}  // namespace

ControlPart fault_part() {
  return {.survey = [] { return Survey{{"faults", ""}}; },
          .operations = {{"stop-service", stop_service}}};
}

}  // namespace adapter
