#pragma once

#include <string>

#include "common/unique_fd.h"
#include "reference-sandbox/cell/record.h"

namespace admin {

/// Creates the directory if it is missing. Throws if it has anything in it.
common::UniqueFd open_evidence_directory(const std::string& path);

/// Writes a halted cell's files, processes, policy and usage, and a manifest of them. This process
/// may end up in the cell's user namespace.
void save_evidence(const cell::Record& record, pid_t init, bool frozen, int directory);

}  // namespace admin
