#pragma once

#include <vector>

#include "common/spawn.h"
#include "common/unique_fd.h"
#include "reference-sandbox/cell/services.h"

namespace cell {

/// "8000", or "HOST:CELL" such as "8080:8000". Throws InputError.
PublishedPort parse_published_port(const std::string& text);

/// Listeners on the host's loopback, and the process that joins their connections to the cell's.
/// It stays outside the cell: a socket of the host's network would be a way out.
class PublishedPorts {
 public:
  /// Throws if a port is taken.
  explicit PublishedPorts(const std::vector<PublishedPort>& ports);

  /// While init is still open to its owner.
  void lead_into(pid_t init);

 private:
  std::vector<std::string> ports_in_cell_;
  std::vector<common::UniqueFd> listeners_;
  common::Child forwarder_;
};

}  // namespace cell
