#pragma once

#include <sys/types.h>

#include "reference-sandbox/tools/settings.h"

// The host's programs, secrets and accounts that a policy names.

namespace gateway {

/// From the keys `token_file` or `token_variable`; empty if there is neither.
std::string read_token(const common::ConfigTable& table, const Surroundings& surroundings);

/// The words under `key`, with the table's `directory`, `shares`, `environment` and
/// `secret_variables`. The values of the last are added to `secrets`.
common::Command read_command(const common::ConfigTable& table, const std::string& key,
                             const Surroundings& surroundings, std::vector<std::string>& secrets);

/// The number, if the account has no name.
std::string account_name(uid_t user);
/// By name or number.
std::optional<uid_t> find_account(const std::string& name);

}  // namespace gateway
