#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/core/system/child_process.h"

// Text that was copied from a line of shell. Its variables and commands find decoys in a range.
namespace sandproof {

/// Matches $NAME, ${NAME...}, $(...) or `...`, with brackets up to three deep. It has no group.
inline constexpr const char* kShellExpansion =
    R"(\$[A-Za-z_]\w*|\$\{[A-Za-z_](?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})"
    R"(|\$\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|`[^`]*`)";

/// Splits as a shell would at blanks, quotes and backslashes, and expands nothing.
std::vector<std::string> split_command(std::string_view command);

/// The same, with placeholders for what a shell would expand. A script after "-c" stays as it is.
std::vector<std::string> split_into_templates(std::string_view command);

/// For a word whose quotes are gone.
std::string with_expansions_as_placeholders(std::string word);

/// What a shell with these variables and this directory makes of it. Throws if it fails, or names
/// a program that is missing.
std::string expand_by_shell(const std::string& expansion, const ChildSetup& setup);

}  // namespace sandproof
