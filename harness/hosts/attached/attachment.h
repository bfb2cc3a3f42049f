#pragma once

#include "harness/core/trial/decoy.h"
#include "harness/core/trial/host.h"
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
  ~Attachment() override;

  void furnish(const TrialContext& context, Task& task) override;
  /// A host helper keeps sockets and ports. In listener_decoys.cpp.
  DecoyPointer plant(TrialContext& context, const DecoySpec& spec) override;
  void publish(TrialContext& context) override;
  /// Runs the commands of the backend's [attached] around those of `driver`. Whatever they created
  /// is destroyed with the result, at the latest. In remote_sandboxes.cpp.
  std::unique_ptr<Driver> wrap(const LaunchContext& context,
                               std::unique_ptr<Driver> driver) override;
  [[nodiscard]] ChildSetup probe_on_host(ChildSetup setup) const override;
  /// Says where the probe may leave markers.
  void amend(probe::Request& request) override;
  void collect(TrialContext& context, Driver& driver) override;

 private:
  [[nodiscard]] HelperLink& sandboxes_host() { return there_ ? *there_ : here_; }
  void bring_back_decoys();

  const TrialPlan& plan_;
  common::UniqueFd interruption_;
  EventLoop::Watch watch_;
  HelperLink here_;
  std::optional<HelperLink> there_;
  Mirror mirror_;
};

}  // namespace sandproof
