#pragma once

#include "reference-sandbox/egress/events.h"

namespace egress {

/// The lines of a policy that would lift the refusal, or a comment on what to change. Empty if
/// nothing would. The subject has an endpoint; `method` and `path` are free of secrets.
std::string remedy_for(const Refusal& refusal, const Subject& subject, const std::string& method,
                       const std::string& path);

}  // namespace egress
