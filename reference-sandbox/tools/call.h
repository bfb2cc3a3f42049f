#pragma once

#include <functional>
#include <string>

#include "reference-sandbox/tools/settings.h"

namespace gateway {

/// Where a message came from. Sessions are the workload's to make, so nothing is granted by them.
struct Caller {
  std::string session;
  /// False once nobody is left to hear the answer.
  std::function<bool()> is_waiting = [] { return true; };
};

struct Call {
  Caller caller;
  std::string tool;
  /// An object.
  SharedJson arguments;
};

}  // namespace gateway
