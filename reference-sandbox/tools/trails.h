#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reference-sandbox/tools/settings.h"

namespace gateway {

/// What one cell's trail says of tools.
struct Trail {
  std::string file;
  std::string cell;
  std::vector<SharedJson> records;
  /// The host's paths that the cell could write to. Nothing if the trail does not say exactly.
  std::optional<std::vector<std::string>> writable;
};

/// Throws unless it verifies up to its last whole record.
Trail read_tool_records(const std::string& file);

/// Oldest first. An empty `directory` stands for the default one.
std::vector<Trail> trails_of_task(const std::string& directory, const std::string& tenant,
                                  const std::string& task);

}  // namespace gateway
