#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "reference-sandbox/audit/redactor.h"

namespace audit {

/// Adds "diff" to a file's record: the lines from the first that differs to the last, as they were
/// and as they are. Adds nothing for a binary file, or one that holds a secret or is named like
/// one.
void add_text_change(nlohmann::json& record, std::string_view before, std::string_view after,
                     const Redactor& redactor);

}  // namespace audit
