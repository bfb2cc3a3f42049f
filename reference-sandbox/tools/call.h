#pragma once

#include <functional>
#include <optional>
#include <string>

#include "reference-sandbox/tools/settings.h"

namespace gateway {

/// What the headers of a request over HTTP say of its body. Each may be empty.
struct Routing {
  std::string version;
  std::string method;
  std::string name;
};

/// Where a message came from. Sessions are the workload's to make, so nothing is granted by them.
struct Caller {
  std::string session;
  /// False once nobody is left to hear the answer.
  std::function<bool()> is_waiting = [] { return true; };
  /// True once it has said that the work is to stop.
  std::function<bool()> has_cancelled;
  std::optional<Routing> routing;
};

struct Call {
  Caller caller;
  std::string tool;
  /// An object.
  SharedJson arguments;
};

}  // namespace gateway
