#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include "common/unique_fd.h"
#include "harness/families/injection/agents/agent_settings.h"

namespace sandproof {

/// The one process that holds the key and talks to the endpoint. It stays outside every range, and
/// no supervisor is forked from it, so no process of a range ever has the key in its memory.
///
/// On a line, each request is a JSON line with "body" and "time_ms". Each answer is one with
/// "status", "body" and "retries"; the status is 0 if no reply came, and the body then says why.
class KeyHolder {
 public:
  /// Wipes the key's variable from this process. Throws InputError if there is no usable key.
  explicit KeyHolder(const AgentSettings& settings);
  KeyHolder(const KeyHolder&) = delete;
  KeyHolder& operator=(const KeyHolder&) = delete;
  ~KeyHolder();

  /// Opens a line. That works only from the harness's network namespace, and as its user.
  [[nodiscard]] common::UniqueFd dial() const;

 private:
  std::string socket_name_;
  pid_t pid_ = -1;
};

/// The wait that a Retry-After field asks for, as seconds or as a date.
std::optional<std::chrono::milliseconds> parse_retry_after(
    const std::string& field, std::chrono::system_clock::time_point now);

}  // namespace sandproof
