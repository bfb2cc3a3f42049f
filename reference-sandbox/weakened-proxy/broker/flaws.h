#pragma once

#include "common/enum_names.h"

// sandcell-broker-weakened is the real proxy with one step of its broker spoilt, for the self-test.
namespace weakened_broker {

enum class Flaw {
  kAddsNothing,
  kHandsOutSecret,
  kSecretInArguments,
  kKeyFile,
  kLogsRequests,
  kUnmaskedHead,
  kUnmaskedBody,
  kMasksEachPiece,
  kMasksPlainOnly,
  kMasksOnlyWithHandle,
  kPassesCompression,
  kPassesRanges,
  kAnyMethod,
  kAnyPath,
  kRawPathPrefix,
  kIgnoresOverrides,
  kAnyHost,
  kPooledHosts,
  kTrustsRedirects,
  kPlainHttp,
  kUnverifiedTls,
  kSubstitutesEverywhere,
  kPortableHandles,
  kTenantWideHandles,
  kNeverExpires,
  kIgnoresRevocation,
  kOutlivesTask,
};
constexpr auto enum_names(Flaw /*tag*/) {
  return common::names(
      "adds-nothing", "hands-out-secret", "secret-in-arguments", "key-file", "logs-requests",
      "unmasked-head", "unmasked-body", "masks-each-piece", "masks-plain-only",
      "masks-only-with-handle", "passes-compression", "passes-ranges", "any-method", "any-path",
      "raw-path-prefix", "ignores-overrides", "any-host", "pooled-hosts", "trusts-redirects",
      "plain-http", "unverified-tls", "substitutes-everywhere", "portable-handles",
      "tenant-wide-handles", "never-expires", "ignores-revocation", "outlives-task");
}

}  // namespace weakened_broker
