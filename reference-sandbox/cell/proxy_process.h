#pragma once

#include <string>

#include "common/unique_fd.h"
#include "reference-sandbox/cell/child.h"
#include "reference-sandbox/cell/plan.h"

namespace cell {

/// The proxy, running outside the cell. It ends with this object, or with the launcher.
class ProxyProcess {
 public:
  /// Returns once the proxy has accepted the policy; throws if it does not.
  ProxyProcess(const ProxyPlan& plan, common::UniqueFd listener);
  ProxyProcess(const ProxyProcess&) = delete;
  ProxyProcess& operator=(const ProxyProcess&) = delete;
  ~ProxyProcess();

  [[nodiscard]] const std::string& trust_bundle() const { return trust_bundle_; }

 private:
  Child process_;
  std::string trust_bundle_;
};

}  // namespace cell
