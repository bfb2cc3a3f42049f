#pragma once

namespace sandproof::probe {

/// Answers the harness's requests until standard input ends. Returns the exit status.
int run_session();

}  // namespace sandproof::probe
