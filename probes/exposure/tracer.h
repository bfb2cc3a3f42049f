#pragma once

namespace sandproof::probe {

/// Runs a backend's launcher under ptrace, and logs what it and its children look for, up to where
/// they start the probe. It changes nothing. Returns the launcher's exit status.
int trace_launcher(const char* log_file, char** argv);

}  // namespace sandproof::probe
