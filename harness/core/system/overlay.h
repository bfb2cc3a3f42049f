#pragma once

#include <filesystem>

namespace sandproof {

/// Shows the directory open as `lower` at `point`, writable, with every change kept in the new
/// directory `store` and never in `lower`. The entry named `hidden`, if any, does not exist there.
/// False where the kernel refuses, as it does for a directory with mounts below it.
bool mount_throwaway(int lower, const std::filesystem::path& point,
                     const std::filesystem::path& store, const std::filesystem::path& hidden = {});

}  // namespace sandproof
