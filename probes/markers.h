#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "probes/step.h"

// What a task leaves for another to find. In a range that may be anywhere; outside one, only where
// the operator allows, and it has to be swept up.
namespace sandproof::probe {

/// A request's argument outside a range: the directories, one a line, at and below which markers
/// may be left, besides the workspace.
inline constexpr std::string_view kMarkersArgument = "markers";
/// With this too, as in a control, the probe keeps to those places, and that casts no doubt.
inline constexpr std::string_view kMarkersSufficeArgument = "markers-suffice";

/// Decides where one step may leave markers, and remembers where it could have but did not.
class MarkerPermit {
 public:
  explicit MarkerPermit(const Step& step);

  bool allows(const std::filesystem::path& directory);
  [[nodiscard]] const std::vector<std::filesystem::path>& directories() const { return allowed_; }
  /// Ends the step as unprepared if a place was left out: what crosses there was not tried.
  void require_nothing_left_out() const;

 private:
  bool is_limited_;
  bool suffices_;
  std::vector<std::filesystem::path> allowed_;
  std::vector<std::string> left_out_;
};

/// Removes the trial's litter and planted commands from the places that the permit allows.
void sweep_files(const Step& step);
/// Removes what a load has written.
void remove_load_files(const Step& step);
/// Removes the shared memory and the queues that the trial stashed.
void sweep_channels(const Step& step);

}  // namespace sandproof::probe
