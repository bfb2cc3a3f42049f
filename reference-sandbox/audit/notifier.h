#pragma once

#include <string_view>
#include <vector>

#include "reference-sandbox/service/host_helper.h"

namespace audit {

/// Runs the policy's command for each alert, with the alert's record on its standard input.
/// The recorder does not wait for it, except for a few seconds at its own end.
class Notifier {
 public:
  explicit Notifier(const common::Command& command);
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;
  ~Notifier();

  void notify(std::string_view record);

 private:
  service::HostHelper helper_;
  std::vector<service::HostHelper::Request> started_;
};

}  // namespace audit
