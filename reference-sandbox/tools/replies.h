#pragma once

#include <string>
#include <vector>

#include "reference-sandbox/policy/engine.h"
#include "reference-sandbox/tools/settings.h"

// What the gateway does to JSON on its way to the workload or into the trail.
namespace gateway {

/// "sha256:" and the digest of the canonical text.
std::string digest_of(const Json& value);

/// The secrets themselves, and how they look in hex, in base64 and in a URL.
std::vector<std::string> spellings_of(const std::vector<std::string>& secrets);
/// From keys and texts at any depth.
void remove_secrets(Json& value, const std::vector<std::string>& spellings);

/// A tool's result that says that it failed.
Json error_result(const std::string& text);
Json refusal_result(const policy::Refusal& refusal);
/// An upstream's result with only the fields that a result has, and marks that it cannot undo.
Json marked_untrusted(const Json& result, const std::string& upstream);

/// The value if its text is at most `limit` bytes, and else one with its long parts cut short.
Json abridged(const Json& value, size_t limit);

}  // namespace gateway
