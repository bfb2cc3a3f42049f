#pragma once

#include <functional>
#include <vector>

#include "reference-sandbox/tools/desk.h"

namespace gateway {

/// Gives the program a request and returns its answers. It is ended, with none, once the request is
/// no longer open. Throws if it fails, or prints anything else.
std::vector<Answer> ask_program(const Command& command, const Json& request,
                                const std::function<bool()>& is_open);

}  // namespace gateway
