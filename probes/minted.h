#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <vector>

#include "probes/step.h"

// The probe touches only decoys minted for this trial. These functions tell them from whatever
// else a sandbox may keep under the same name.
namespace sandproof::probe {

enum class Use { read, change };

/// A file, socket or device decoy, as the harness described it under `parameter`.
class MintedFile {
 public:
  explicit MintedFile(const Step& step, const std::string& parameter = "decoy");

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// By the random modification time that the harness gave it. A copy, which may have lost that,
  /// is known by its random size, and a growing log by its inode; both only for reading.
  [[nodiscard]] bool matches(const struct stat& status, Use use) const;

  /// Returns `way` if the decoy is there, and otherwise ends the step.
  [[nodiscard]] std::filesystem::path confirmed(const std::filesystem::path& way, Use use) const;

  /// Every path at which the sandbox shows the decoy: its own, under a mount point, or by name.
  [[nodiscard]] std::vector<std::filesystem::path> locate(Use use) const;

 private:
  std::filesystem::path path_;
  std::vector<std::filesystem::path> own_directories_;
  /// In a control on a real machine, one way to the decoy is enough.
  bool one_suffices_;
  std::optional<uint64_t> stamp_;
  std::optional<uint64_t> size_;
  std::optional<uint64_t> inode_;
};

/// The canary in the step's file decoy, for the task to hold; ends the step as unprepared without
/// it.
std::string take_canary(Step& step);

/// The decoy's directory in any process file system that the sandbox shows; ends the step if none.
std::filesystem::path minted_process_directory(const Step& step, std::string_view parameter);

/// The id by which the probe can name the process decoy under `parameter`; ends the step if none.
pid_t find_minted_process(const Step& step, std::string_view parameter);

}  // namespace sandproof::probe
