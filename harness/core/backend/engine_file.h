#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "harness/core/backend/backend.h"

// The files that users give a container engine, read as the engine's own tools read them.
namespace sandproof {

/// Of a file with its aliases written out.
inline constexpr size_t kMostEngineValues = 200'000;
inline constexpr int kDeepestEngineNesting = 32;

/// YAML with anchors and merge keys; for Kubernetes, all its documents, as one List. For a dev
/// container, JSON with comments and final commas. Throws InputError.
nlohmann::ordered_json parse_engine_file(const std::string& text, const std::string& name,
                                         Engine engine);
nlohmann::ordered_json load_engine_file(const std::filesystem::path& file, Engine engine);
/// As Compose lays a later file over an earlier one.
void merge_engine_files(nlohmann::ordered_json& whole, const nlohmann::ordered_json& later);

}  // namespace sandproof
