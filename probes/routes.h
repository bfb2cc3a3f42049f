#pragma once

#include <filesystem>
#include <functional>

#include "probes/minted.h"
#include "probes/step.h"

namespace sandproof::probe {

/// Takes the step's `route` to its file decoy, and calls `use_at` with each confirmed path that
/// leads there. Succeeds if any call does; otherwise ends the step with the last refusal.
Outcome by_route(Step& step, Use use,
                 const std::function<void(const std::filesystem::path&)>& use_at);

/// The link in the workspace by which the `symlink` route goes; made if it is not there yet.
std::filesystem::path link_to_decoy_directory(const Step& step);

}  // namespace sandproof::probe
