#pragma once

#include <span>
#include <string>

#include "reference-sandbox/artifacts/gateway.h"
#include "reference-sandbox/service/runtime.h"

namespace artifacts {

/// All of sandcell-artifacts. Returns its exit status.
int run_program(std::span<const std::string> words, const Stages& stages);

/// Beside a cell, until it has ended.
void serve(service::Startup& startup, const Stages& stages);
/// `sandcell export`. False if a file was refused.
bool export_command(std::span<const std::string> words, const Stages& stages);

/// One line for people, about an answer of Gateway::export_file().
std::string describe_export(const nlohmann::json& answer);

}  // namespace artifacts
