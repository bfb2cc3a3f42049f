#pragma once

#include <span>
#include <string>

namespace credentials {

/// `sandcell revoke`, given the words after that. Returns the exit status.
int revoke_command(std::span<const std::string> words);

}  // namespace credentials
