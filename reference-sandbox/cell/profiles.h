#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/config_table.h"

// A profile is a policy that others can extend, by its name: docs/agents.md.

namespace cell {

struct BuiltInProfile {
  std::string_view name;
  /// Its first line is a comment that says what it is for.
  std::string_view text;
};

std::span<const BuiltInProfile> built_in_profiles();

/// What lies under a policy.
struct Extended {
  /// For ConfigTable::parse_stack(), to follow the policy's own text.
  std::string layers;
  /// Those that are not built in.
  std::vector<std::string> files;
};

/// `chosen` are the command line's profiles, which take the place of the policy's "profile".
/// Throws InputError.
Extended gather_extended(const common::ConfigTable& policy, const std::vector<std::string>& chosen,
                         const std::string& home);

/// `sandcell profiles`: the list of them or, with a name, that one's text.
std::string describe_profiles(std::span<const std::string> names);

}  // namespace cell
