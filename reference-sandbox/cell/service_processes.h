#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "common/spawn.h"
#include "common/unique_fd.h"
#include "reference-sandbox/cell/channel.h"
#include "reference-sandbox/cell/plan.h"
#include "reference-sandbox/cell/record.h"
#include "reference-sandbox/cell/recorder_line.h"
#include "reference-sandbox/cell/service_output.h"

namespace cell {

/// The plan's services, running outside the cell. They end with this object, or with the launcher.
/// reference-sandbox/service/startup.h has their side of the contract.
class ServiceProcesses {
 public:
  /// The recorder is handed to `recorder`, and outlasts the others. `umask` is the operator's.
  ServiceProcesses(const Plan& plan, const Record& record, RecorderLine& recorder,
                   ServiceOutput& output, mode_t umask)
      : plan_(plan), record_(record), recorder_(recorder), output_(output), umask_(umask) {}
  ServiceProcesses(const ServiceProcesses&) = delete;
  ServiceProcesses& operator=(const ServiceProcesses&) = delete;
  ~ServiceProcesses() { stop(); }

  /// Takes the listeners from init, and gives it each service's announcement once all are ready.
  /// Throws if a service does not accept the policy.
  void start(const Channel& init);
  /// Ends them after the export of the outbox, which a signal to the launcher cuts short.
  void finish();
  /// Ends them, and nothing is exported.
  void stop();

 private:
  /// The descriptors that a service inherits, by the option that names each.
  using Endowment = std::vector<std::pair<std::string, common::UniqueFd>>;

  void link_services(std::map<Service, Endowment>& endowments) const;
  [[nodiscard]] std::vector<std::string> arguments_for(Service service) const;
  /// Returns the pipe on which it will announce itself.
  common::UniqueFd spawn(Service service, Endowment endowment);

  const Plan& plan_;
  const Record& record_;
  RecorderLine& recorder_;
  ServiceOutput& output_;
  mode_t umask_;
  std::map<Service, common::Child> processes_;
};

}  // namespace cell
