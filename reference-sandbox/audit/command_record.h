#pragma once

#include <linux/seccomp.h>

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace audit {

/// The record of a call of execve() or execveat().
nlohmann::json command_record(const seccomp_notif& call);
/// The record of the command that the launcher starts.
nlohmann::json command_record(const std::vector<std::string>& arguments);

}  // namespace audit
