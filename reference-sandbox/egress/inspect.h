#pragma once

#include "reference-sandbox/egress/http/message.h"
#include "reference-sandbox/egress/io/workers.h"
#include "reference-sandbox/egress/rules/policy.h"

namespace egress {

/// Throws a Refusal if any part of the request holds a secret that the rule does not allow, or
/// could hide one. Anything large goes to the workers.
Task<> inspect(const Message& request, const Rule& rule, Workers& workers);

}  // namespace egress
