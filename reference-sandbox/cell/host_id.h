#pragma once

#include <string>

#include "common/unique_fd.h"
#include "reference-sandbox/cell/plan.h"

namespace cell {

/// Gives a cell that root starts a user and group id of its own on the host, for as long as this
/// lives. Cells then share none of what the kernel counts or permits by user.
class HostIdLease {
 public:
  HostIdLease() = default;
  /// Sets `plan.identity.host_id`. Leases are locks on `directory`, so a crash leaves none.
  HostIdLease(Plan& plan, const std::string& directory);

 private:
  common::UniqueFd locks_;
};

}  // namespace cell
