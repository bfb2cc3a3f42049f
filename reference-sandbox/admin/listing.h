#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "reference-sandbox/cell/record.h"

namespace admin {

/// A cell's names, command, limits and use of resources so far.
nlohmann::json cell_summary(const cell::Record& record);

/// Indented, with a final newline.
std::string json_text(const nlohmann::json& value);

}  // namespace admin
