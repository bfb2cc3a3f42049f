#pragma once

#include <span>
#include <string>

namespace credentials {

/// `sandcell revoke`, given the words from "revoke" on. Returns the exit status.
int revoke_command(std::span<const std::string> words);

}  // namespace credentials
