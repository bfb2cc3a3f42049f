#pragma once

#include <optional>
#include <string>

#include "reference-sandbox/cell/channel.h"
#include "reference-sandbox/cell/plan.h"

// How the launcher and init agree on a layered mount. The launcher offers an overlay, or a copy if
// it knows or learns that none works.
namespace cell {

struct Layers {
  /// Their names in the directory that is offered.
  std::string upper;
  std::string work;
  /// Detached trees of the host's directory and of the offered one, from a launcher that is root.
  common::UniqueFd lower;
  common::UniqueFd store;
};

struct Overlay {
  common::UniqueFd mount;
  /// From fsopen().
  common::UniqueFd context;
};

// In the launcher.
void offer_overlay(const Channel& init, const std::string& directory, const Layers& layers);
/// Nothing if the kernel has refused it. Throws if init has ended.
std::optional<Overlay> await_overlay(const Channel& init);
/// `tree` may be empty, as in Layers.
void offer_copy(const Channel& init, const std::string& directory, const common::UniqueFd& tree);
void let_in(const Channel& init);

/// In init: the detached tree for a layered mount, once it is let in.
common::UniqueFd accept_layers(const Channel& launcher, const Mount& mount);

}  // namespace cell
