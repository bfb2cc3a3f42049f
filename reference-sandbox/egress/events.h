#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/unique_fd.h"
#include "reference-sandbox/egress/refusal.h"
#include "reference-sandbox/egress/rules/policy.h"

namespace egress {

/// What is known of the request that a decision is about. The steps fill it in as they go.
struct Subject {
  uint64_t connection = 0;
  std::string method;
  std::optional<Endpoint> endpoint;
  /// The endpoint as the client wrote it: in lower case a secret would not be recognised.
  std::string authority;
  std::string path;
  std::optional<size_t> rule;
  std::optional<Address> address;
  std::optional<TlsMode> tls;
  std::optional<uint64_t> bytes_up;
  std::optional<uint64_t> bytes_down;
};

/// Appends one line of JSON for each decision to the policy's `events` file, if it names one.
class EventLog {
 public:
  explicit EventLog(const Policy& policy);

  /// To be called before acting. Throws a Refusal if it cannot be recorded.
  void allowed(const Subject& subject);
  void refused(const Subject& subject, const Refusal& refusal);
  void tunnel_closed(const Subject& subject);

 private:
  bool record(std::string_view event, const Subject& subject, const Refusal* refusal);

  common::UniqueFd file_;
  uint64_t room_;
};

}  // namespace egress
