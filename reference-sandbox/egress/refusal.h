#pragma once

#include <stdexcept>
#include <string>

#include "common/enum_names.h"

namespace egress {

enum class Reason {
  kMalformed,
  kOddHost,
  kHostMismatch,
  kProtocol,
  kDenied,
  kNoRule,
  kAddress,
  kTooLarge,
  kSecret,
  kUninspectable,
  kCredential,
  kQuarantine,
  kBudget,
  kSlowClient,
  kUnavailable,
  kUpstream,
  kUpstreamTimeout,
};

constexpr auto enum_names(Reason /*unused*/) {
  return common::names("malformed", "odd-host", "host-mismatch", "protocol", "denied", "no-rule",
                       "address", "too-large", "secret", "uninspectable", "credential",
                       "quarantine", "budget", "slow-client", "unavailable", "upstream",
                       "upstream-timeout");
}

/// The policy had no objection.
constexpr bool is_upstream_failure(Reason reason) {
  return reason == Reason::kUpstream || reason == Reason::kUpstreamTimeout;
}

/// Thrown by whichever step ends a request. The message is one line that goes to the client and
/// into the event, so it never quotes the request.
class Refusal : public std::runtime_error {
 public:
  /// `detail` is for the remedy: the kind of a secret, or the name of a credential.
  Refusal(Reason reason, const std::string& message, std::string detail = {})
      : std::runtime_error(message), reason_(reason), detail_(std::move(detail)) {}
  [[nodiscard]] Reason reason() const { return reason_; }
  [[nodiscard]] const std::string& detail() const { return detail_; }

 private:
  Reason reason_;
  std::string detail_;
};

}  // namespace egress
