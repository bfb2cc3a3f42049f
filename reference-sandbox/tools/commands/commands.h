#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "reference-sandbox/service/command_line.h"
#include "reference-sandbox/tools/parts.h"
#include "reference-sandbox/tools/trails.h"

// The operator's commands. Each returns 0, or kFellShort if it was refused or did not do all.
namespace gateway {

inline constexpr int kFellShort = 1;

/// `words` starts with the command's name.
int run_command(const Parts& parts, std::span<const std::string> words);

using service::CommandLine;
using service::print_line;

/// From the file that --policy names. Upstream programs may print their errors, and are kept from
/// the places that the cells of these trails could write to.
Settings settings_for_command(const Parts& parts, const CommandLine& line,
                              std::span<const Trail> trails = {});

/// JSON in ASCII, so that no character can hide in it or pass for another.
std::string plain_json(const Json& value);

int approvals_command(const Parts& parts, std::span<const std::string> words);
int tools_command(const Parts& parts, std::span<const std::string> words);
int effects_command(const Parts& parts, std::span<const std::string> words);
int rollback_command(const Parts& parts, std::span<const std::string> words);

}  // namespace gateway
