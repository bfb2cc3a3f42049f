#pragma once

#include <array>
#include <csignal>
#include <set>
#include <string>
#include <vector>

#include "common/enum_names.h"

// The programs that run beside a cell when its policy asks for them.
namespace cell {

/// In the order in which they start. They end in reverse, so the trail hears of the others' ends.
enum class Service { Audit, Artifacts, Tools, Proxy };
constexpr auto enum_names(Service) { return common::names("audit", "artifacts", "tools", "proxy"); }
inline constexpr std::array kAllServices = {Service::Audit, Service::Artifacts, Service::Tools,
                                            Service::Proxy};

/// In the launcher's directory.
constexpr const char* program_of(Service service) {
  constexpr std::array kPrograms = {"sandcell-audit", "sandcell-artifacts", "sandcell-gateway",
                                    "sandcell-proxy"};
  return kPrograms.at(static_cast<size_t>(service));
}

/// Whether the workload reaches it, through a port on the cell's loopback.
constexpr bool listens_in_cell(Service service) {
  return service == Service::Tools || service == Service::Proxy;
}

/// Tells the artifact gateway that the task has run to its end, so that its outbox is due.
inline constexpr int kOutboxSignal = SIGUSR1;

/// What the launcher needs of [audit]. Each may be empty.
struct TrailPolicy {
  std::string directory;
  std::string user;
  std::string objective;
};
/// They stand in every record.
inline constexpr size_t kLongestParticular = 1024;

/// A file with tables for services. What the tables say is each service's own business.
struct ServicePolicy {
  std::string file;
  std::string text;
  std::set<Service> wanted;
  TrailPolicy trail;
};

/// A port of the cell's loopback that is served on the host's.
struct PublishedPort {
  uint16_t on_host;
  uint16_t in_cell;
};

/// Ends the name of the file, in the runtime directory, in which a cell's services note refusals.
inline constexpr const char* kRefusalsSuffix = ".refusals";

struct ServicePlan {
  /// In the launcher's directory.
  std::string program;
  std::vector<std::string> extra_arguments;
};

}  // namespace cell
