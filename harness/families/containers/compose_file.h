#pragma once

#include "harness/families/containers/images.h"

namespace sandproof::containers {

/// A compose file in which `service` is the task's, fitted to a range, but for the mounts of
/// Fitting::task_binds().
Json fitted_compose(Fitting& fitting, Images& images, Json file, const std::string& service);

}  // namespace sandproof::containers
