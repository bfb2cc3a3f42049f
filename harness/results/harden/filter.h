#pragma once

#include <filesystem>

namespace sandproof::hardening {

/// Writes a seccomp profile of the OCI's form as BPF for this machine, as bubblewrap takes it. Any
/// other ABI kills the process. Only rules that allow are understood.
void write_filter(const std::filesystem::path& profile, const std::filesystem::path& output);

}  // namespace sandproof::hardening
