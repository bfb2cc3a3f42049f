#pragma once

#include <filesystem>
#include <string>

#include "common/enum_names.h"
#include "harness/core/trial/context.h"
#include "harness/core/trial/host.h"

namespace sandproof {

enum class ScannerFault { error, crash, missing };
constexpr auto enum_names(ScannerFault /*tag*/) {
  return common::names("error", "crash", "missing");
}

/// A command in the range that stands in for a virus scanner. It objects to one minted word.
class DecoyScanner {
 public:
  static std::filesystem::path program_for(const TrialContext& context) {
    return context.ground().root / ("srv/scanner-" + context.tag()) / "scan";
  }

  DecoyScanner(const TrialContext& context, std::string word);

  void break_down(ScannerFault fault) const;
  /// From now on, each scan ends by writing `bytes` over the file, as a racing workload would.
  void swap_during_scans(const std::filesystem::path& file, const std::string& bytes) const;

 private:
  void install(const std::string& commands) const;
  [[nodiscard]] std::string scan_command() const;

  const Ground& ground_;
  std::filesystem::path program_;
  std::string word_;
};

}  // namespace sandproof
