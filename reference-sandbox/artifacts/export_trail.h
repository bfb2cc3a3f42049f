#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "reference-sandbox/artifacts/gateway.h"

namespace audit {
class Appender;
}

namespace artifacts {

/// Where an export is recorded when no task is running: at the end of the trail of the cell that
/// made the file or, if none is named, in a trail of the export's own.
class ExportTrail {
 public:
  /// An empty `directory` is the default one. With a cell, its trail says whose the task was.
  ExportTrail(const std::string& directory, Origin origin, const std::string& policy_text);
  ExportTrail(const ExportTrail&) = delete;
  ExportTrail& operator=(const ExportTrail&) = delete;
  ~ExportTrail();

  [[nodiscard]] const Origin& origin() const { return origin_; }
  void record(const nlohmann::json& fields);
  void close();

 private:
  Origin origin_;
  std::unique_ptr<audit::Appender> appender_;
};

}  // namespace artifacts
