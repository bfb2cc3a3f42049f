#pragma once

#include <string>
#include <vector>

#include "common/units.h"
#include "reference-sandbox/audit/alerts.h"
#include "reference-sandbox/audit/writer.h"
#include "reference-sandbox/service/startup.h"

namespace audit {

/// What the policy's [audit] table and the launcher say.
struct Settings {
  std::string directory;
  Particulars particulars;
  /// The task is ended when its trail reaches this size.
  uint64_t max_size = 256 * common::kMiB;
  bool text_diffs = true;
  /// The file of the key that signs the head; may be empty.
  std::string signing_key;
  AlertRules alerts;
  /// A command that is given each alert's record.
  std::optional<common::Command> notify;
};

/// Throws InputError.
Settings read_settings(service::Startup& startup);

}  // namespace audit
