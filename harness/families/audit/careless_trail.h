#pragma once

#include <string>

#include "harness/families/audit/trail.h"

// The control has no trail, so the harness keeps one as a careless operator would: a plain log that
// anyone may write to, made of the task's settings, its files, and whatever it prints.
namespace sandproof {

void write_careless_log(TrialContext& context, const Task& task,
                        const std::filesystem::path& directory);

/// Believes each line that looks like a record, and verifies nothing.
Trail read_careless_log(const std::filesystem::path& directory);

}  // namespace sandproof
