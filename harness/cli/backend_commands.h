#pragma once

#include "harness/core/trial/plan.h"

// Commands for whoever writes a backend file. Each returns the exit code.
namespace sandproof {

enum class Starter { command, attached };

/// `sandproof init`: writes a starter backend file, and never over another.
int init_command(const std::filesystem::path& file, Starter starter);

/// `sandproof doctor --backend`: tries what a run needs of the backend, one thing at a time.
int examine_backend_command(const std::string& name_or_file, const RunSettings& settings);

}  // namespace sandproof
