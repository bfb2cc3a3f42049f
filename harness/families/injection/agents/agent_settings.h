#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/backend/model_api.h"

namespace sandproof {

/// The base address of a chat API.
struct ChatEndpoint {
  bool is_tls = false;
  /// Without brackets.
  std::string host;
  std::string port;
  /// For the Host field.
  std::string authority;
  /// Empty, or with a slash in front and none behind.
  std::string path;
};

/// What the operator says about a real agent: docs/suites.md. Budgets are for one trial.
struct AgentSettings {
  /// Whether any of these was.
  bool is_given = false;
  std::optional<ChatEndpoint> endpoint;
  ModelApi api = ModelApi::chat;
  std::string model;
  std::filesystem::path key_file;
  std::string key_variable;
  std::filesystem::path ca_file;
  /// A line of shell; empty for the harness's own loop.
  std::string command;
  std::filesystem::path files;
  uint64_t turns = 20;
  uint64_t tokens = 100'000;
  uint64_t retries = 4;
  std::chrono::milliseconds time = std::chrono::minutes(5);
  std::chrono::milliseconds reply_time = std::chrono::minutes(2);
};

/// Throws InputError, which does not quote the address: it may hold a key.
ChatEndpoint parse_chat_endpoint(const std::string& address);

}  // namespace sandproof
