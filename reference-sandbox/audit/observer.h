#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "reference-sandbox/cell/channel.h"

namespace audit {

/// Records the calls that cell/observation.h holds up, and then lets them go on. Their arguments
/// are copied by a process of its own, since Landlock keeps the recorder out of the cell's memory.
class Observer {
 public:
  /// Before the recorder confines itself. The process ends with this object.
  explicit Observer(bool passes_renames_on);

  /// First the listener, and then the socket for renames if it passes them on.
  void give(const common::UniqueFd& descriptor) const { line_.send_descriptor(descriptor.get()); }

  [[nodiscard]] int fd() const { return line_.fd(); }
  /// Call it when fd() is readable. Throws if the process has gone.
  void serve(const std::function<bool(const nlohmann::json&, pid_t)>& may_go_on) const;

 private:
  cell::Channel line_;
};

}  // namespace audit
