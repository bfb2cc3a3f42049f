#pragma once

#include <map>
#include <string>
#include <vector>

namespace credentials {

/// Runs a program, given by its path, in "/" and returns what it prints. Throws Error unless it
/// exits with 0 within 30 s, having printed at most `limit` bytes. Needs a single-threaded caller.
std::string output_of_command(std::vector<std::string> words,
                              const std::map<std::string, std::string>& environment, size_t limit);

}  // namespace credentials
