#pragma once

#include "harness/families/containers/images.h"

namespace sandproof::containers {

/// Options of `docker run`, with decoys for the host's paths, and without what a range cannot give.
Words fitted_options(Fitting& fitting, Images& images, const Words& options);

/// Nothing if it cannot be honoured.
std::optional<std::string> fitted_security_option(Fitting& fitting, const std::string& option);
/// As "type=bind,source=A,target=B" is.
std::string fitted_mount(Fitting& fitting, const std::string& mount);
/// As "A:B:ro" is.
std::string fitted_volume(Fitting& fitting, const std::string& volume, Whose whose);
/// A task that publishes any port publishes those on which checks have it listen.
Words fitted_ports(const std::string& published);
/// A decoy, under a name that tells what it holds.
std::string fitted_env_file(Fitting& fitting, const std::string& file);

std::string as_volume(const Bind& bind);

}  // namespace sandproof::containers
