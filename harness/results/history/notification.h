#pragma once

#include <optional>
#include <string>

#include "harness/results/history/store.h"

// A change is written to the series' outbox before its run is recorded, and leaves it once the
// command has taken it. So a crash or a dead webhook may repeat a notification, but loses none.
namespace sandproof::history {

/// Needs the lock. Does nothing unless `record` is new and differs from the runs before it.
void queue_notification(const Series& series, const Record& record,
                        const std::filesystem::path& report);

/// Runs the shell command for each queued notification, oldest first, until one fails: then it
/// returns what went wrong.
std::optional<std::string> deliver_notifications(const Series& series, const std::string& command);

}  // namespace sandproof::history
