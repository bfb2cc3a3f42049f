#pragma once

#include "harness/core/trial/decoy.h"
#include "harness/hosts/attached/helper_link.h"
#include "harness/hosts/attached/mirror.h"

namespace sandproof {

/// What stands in for a range in attached mode: a private directory, and a host helper.
///
/// Decoys are always planted on this machine first. If the operator's command leads to another
/// host, they are copied there before the steps, and what became of them is copied back after.
class Attachment : public Ground {
 public:
  /// From now on SIGTERM breaks `loop` off with Trouble, so that the trial unwinds and tidies up.
  Attachment(EventLoop& loop, const TrialPlan& plan, const std::string& tag);
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment();

  /// Tells the tasks where their directories will be.
  void place_tasks(TrialContext& context) const;
  /// Once the decoys are planted: puts them on the sandbox's host, and readies the launcher.
  void publish(TrialContext& context);
  /// Before the witnesses' last look.
  void collect();

  [[nodiscard]] HelperLink& this_machine() { return here_; }
  [[nodiscard]] HelperLink& sandboxes_host() { return there_ ? *there_ : here_; }
  [[nodiscard]] const Mirror& mirror() const { return mirror_; }
  /// How to start the probe on the sandbox's host as `setup` would start it here.
  [[nodiscard]] ChildSetup probe_on_host(ChildSetup setup) const;
  /// Adds to a request where the probe may leave markers.
  void limit_markers(probe::Request& request);

 private:
  const TrialPlan& plan_;
  common::UniqueFd interruption_;
  EventLoop::Watch watch_;
  HelperLink here_;
  std::optional<HelperLink> there_;
  Mirror mirror_;
};

/// A socket or site, which a host helper keeps; null for any other kind.
DecoyPointer plant_listener(TrialContext& context, const DecoySpec& spec);

/// Runs the commands of the backend's [attached] around those of `driver`. Whatever they created is
/// destroyed with the result, at the latest.
std::unique_ptr<Driver> make_attached_driver(const LaunchContext& context,
                                             const Attachment& attachment,
                                             std::unique_ptr<Driver> driver);

}  // namespace sandproof
