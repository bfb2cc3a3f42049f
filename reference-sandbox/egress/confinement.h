#pragma once

namespace egress {

/// Gives up, for good, what serving connections does not need: root, capabilities, running
/// programs, reaching into other processes, listening, and (where the kernel has Landlock) writing
/// files or reading any outside the system's directories. Call it before any thread starts.
void confine_process();

}  // namespace egress
