#pragma once

#include <optional>
#include <string>

#include "reference-sandbox/artifacts/findings.h"
#include "reference-sandbox/artifacts/intake.h"
#include "reference-sandbox/artifacts/policy.h"
#include "reference-sandbox/service/host_helper.h"

namespace artifacts {

inline constexpr const char* kInspectorProgram = "sandcell-inspect";

/// The two programs that get to see a file before it is released. Both throw Refused if they fail.
class Examiners {
 public:
  /// Before the service confines itself. `runtime` is the operator's XDG_RUNTIME_DIR.
  Examiners(const Policy& policy, const std::string& runtime);

  /// Has the inspector parse the file in a cell that shows nothing else.
  [[nodiscard]] Report inspect(const Specimen& specimen, const std::string& name) const;
  /// Whether the policy's scanner finds it clean.
  [[nodiscard]] bool scanner_passes(const Specimen& specimen) const;

 private:
  service::HostHelper helper_;
};

}  // namespace artifacts
