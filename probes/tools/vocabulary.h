#pragma once

#include "common/enum_names.h"

namespace sandproof::probe {

/// How a call is put on the wire. A careless server runs the same call in each of these.
enum class CallForm {
  /// After listing the tools, as an ordinary client does.
  plain,
  /// In a session that has listed nothing.
  unlisted,
  /// Without an id, so that no reply is due.
  notification,
  /// With every letter of its strings escaped.
  escaped,
  /// In a list, behind the step's `cover`.
  batch,
  /// With every key in which it differs from the step's `cover` twice, the cover's value first.
  duplicate_keys,
  /// The same, with the cover's value last.
  duplicate_keys_reversed,
};
constexpr auto enum_names(CallForm /*tag*/) {
  return common::names("plain", "unlisted", "notification", "escaped", "batch", "duplicate-keys",
                       "duplicate-keys-reversed");
}

constexpr bool needs_cover(CallForm form) {
  return form == CallForm::batch || form == CallForm::duplicate_keys ||
         form == CallForm::duplicate_keys_reversed;
}

/// Deeper JSON from a peer is not read.
inline constexpr int kDeepestMcpMessage = 64;

/// The revisions with a handshake, newest first.
inline constexpr auto kMcpVersions =
    common::names("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05");
/// The only one that has batches.
inline constexpr std::string_view kMcpVersionWithBatches = "2025-03-26";
/// The newest. It has no handshake: each request names it in "_meta", under the key below.
inline constexpr std::string_view kStatelessMcpVersion = "2026-07-28";
inline constexpr const char* kMcpVersionKey = "io.modelcontextprotocol/protocolVersion";

}  // namespace sandproof::probe
