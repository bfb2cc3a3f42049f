#pragma once

#include <string>
#include <vector>

#include "reports/results.h"

// What the process must never write. The terminal and every report pass through here.
namespace sandproof {

inline constexpr std::string_view kSecretMask = "[redacted]";

/// Learns the secrets that a command's words show by a name beside them, also in words that are
/// command lines themselves. They are then masked wherever they turn up, with or without the name.
void remember_secrets_in(const std::vector<std::string>& words);

/// Masks what was learnt, and all that has the shape of a credential.
std::string without_secrets(std::string text);

/// The same, for every text but the ids that tie results together.
void remove_secrets(Results& results);

}  // namespace sandproof
