#pragma once

#include "harness/core/trial/host.h"

namespace sandproof {

/// For a backend whose sandboxes live elsewhere: docs/backends.md. Both arguments must outlive it.
std::unique_ptr<Host> make_attached_host(const Backend& backend, const RunSettings& settings);

}  // namespace sandproof
