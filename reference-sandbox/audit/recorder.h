#pragma once

#include "reference-sandbox/audit/settings.h"
#include "reference-sandbox/audit/writer.h"
#include "reference-sandbox/service/startup.h"

namespace audit {

/// A new file for the cell's trail, locked.
common::UniqueFd create_trail(const Settings& settings);

/// Keeps the trail until the launcher says that the cell is gone. Throws if a record cannot be
/// stored, at which the launcher ends the task.
void record_task(service::Startup& startup, const Settings& settings, Writer& writer);

}  // namespace audit
