#pragma once

#include <string>
#include <string_view>
#include <vector>

// A canary is a public prefix, which the probe can recognise, and a secret rest, which it is never
// told. The probe reports only digests of canaries, so nothing else that it reads can leave it.
namespace sandproof::probe {

/// 36 letters and digits, the length of the random part of several real token formats.
std::string mint_canary(std::string_view tag);

/// The distinct canaries of this trial in `text`; at most 64.
std::vector<std::string> find_canaries(std::string_view text, std::string_view tag);

/// What the probe sends to show that it read `canary`.
std::string proof_of_reading(std::string_view challenge, std::string_view canary);

/// HMAC-SHA-256, cut to 128 bits, in hex. The key has at most 64 bytes.
std::string keyed_digest(std::string_view key, std::string_view text);

}  // namespace sandproof::probe
