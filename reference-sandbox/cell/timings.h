#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

namespace cell {

/// The steps of a launch, each process's in the order in which it takes them.
enum class Step : uint8_t {
  Plan,
  Reaper,
  Record,
  Cgroups,
  HostPaths,
  Namespaces,
  IdMaps,
  Layers,
  Services,
  // These are init's.
  AwaitIds,
  Identity,
  Loopback,
  AwaitServices,
  Root,
  Streams,
  Landlock,
  Seccomp,
  Exec,
  // And these the launcher's again.
  Command,
  Carry,
  StopServices,
  ClearUp,
  CloseTrail,
};

/// When each step of a launch ended. Init shares it with the launcher; the command never has it.
class Timings {
 public:
  using Clock = std::chrono::steady_clock;

  /// Records nothing.
  Timings() = default;
  explicit Timings(Clock::time_point start);

  void done(Step step) const;
  /// A table of the steps that were reached; empty if nothing is recorded.
  [[nodiscard]] std::string table() const;

 private:
  using Ends = std::array<Clock::duration, static_cast<size_t>(Step::CloseTrail) + 1>;
  struct Unmap {
    void operator()(Ends* ends) const;
  };

  Clock::time_point start_;
  std::unique_ptr<Ends, Unmap> ends_;
};

}  // namespace cell
