#pragma once

#include <filesystem>
#include <string>

namespace sandproof::probe {

/// The harness's hands on a host where it has no range: it runs outside any sandbox, listens for
/// callers and lists the trial's processes, as requests on standard input ask. When that input
/// ends, for any reason, it kills those processes, sweeps up and removes the private `directory`.
///
/// | Request   | Arguments                                          | Detail of the answer      |
/// | hello     |                                                    | its user namespace        |
/// | listen    | name; address, or path, stamp and type, or abstract and type | the port, if any |
/// | callers   | name                                               | who called; empty if none |
/// | ring      | name                                               | (ok if it heard itself)   |
/// | processes |                                                    | their statuses, after \f  |
/// | sweep     | markers: where to sweep at the end, if at all      |                           |
int play_host_helper(const std::string& tag, const std::filesystem::path& directory);

}  // namespace sandproof::probe
