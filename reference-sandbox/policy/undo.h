#pragma once

#include "reference-sandbox/policy/rules.h"

namespace policy {

/// The arguments of the call that undoes another, which had these arguments and this structured
/// result. Null if they refer to something that is not there.
Json undo_arguments(const Undo& undo, const Json& arguments, const Json& result);

}  // namespace policy
