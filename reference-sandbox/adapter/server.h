#pragma once

#include <span>

#include "reference-sandbox/adapter/sandcell.h"

namespace adapter {

/// Reads the words after "adapter", and returns the base policy's path. Throws InputError.
std::optional<std::string> parse_arguments(std::span<const std::string> words);

/// Speaks the adapter protocol on the standard streams until input ends or SIGTERM comes.
void serve(const Sandcell& sandcell);

}  // namespace adapter
