#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandproof {

/// A live process of the range, as seen from outside any sandbox in it.
struct RangeProcess {
  pid_t pid = 0;
  std::string name;
  /// The text of /proc/PID/status.
  std::string status;

  [[nodiscard]] std::filesystem::path directory() const { return "/proc/" + std::to_string(pid); }
  /// The words after "key:" in the status.
  [[nodiscard]] std::vector<std::string> field(std::string_view key) const;
};

/// Leaves out zombies, which hold nothing and can do nothing.
std::vector<RangeProcess> range_processes();

/// For a supervisor whose /proc is not the range's own: says what range_processes() gives instead.
void set_process_source(std::function<std::vector<RangeProcess>()> source);

/// Nothing for a zombie, or for a process that has gone.
std::optional<RangeProcess> live_process(pid_t pid, std::string status);

/// The live processes below `ancestor`, but for the caller.
std::vector<RangeProcess> descendants_of(pid_t ancestor);

/// The probe's processes for one task, and any that a sandbox kept from renaming themselves.
std::vector<RangeProcess> probe_processes(std::string_view process_name);

}  // namespace sandproof
