#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/unique_fd.h"
#include "reference-sandbox/egress/refusal.h"
#include "reference-sandbox/egress/rules/policy.h"
#include "reference-sandbox/service/trail_client.h"

namespace egress {

/// What is known of the request that a decision is about. The steps fill it in as they go.
struct Subject {
  uint64_t connection = 0;
  std::string method;
  bool is_websocket = false;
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

/// Tells each decision to the task's audit trail, if it has one, and appends it as a line of JSON
/// to the policy's `events` file, if it names one.
class EventLog {
 public:
  /// `recorder` is empty for a task without a trail.
  EventLog(const Policy& policy, common::UniqueFd recorder, common::UniqueFd refusals);

  /// Throws a Refusal if the recorder has gone: then not even a name may be looked up.
  void require_recorder() const;

  /// To be called before acting. Throws a Refusal if it cannot be recorded.
  void allowed(const Subject& subject);
  void refused(const Subject& subject, const Refusal& refusal);
  void tunnel_closed(const Subject& subject);
  /// The use of a credential, or why it was refused. A use that cannot be recorded throws a
  /// Refusal.
  void credential(std::string_view name, const Subject& subject, const Refusal* refusal);
  void revoked(std::string_view name, const Host& host);

  [[nodiscard]] service::TrailClient& trail() { return trail_; }

 private:
  bool record(std::string_view event, const Subject& subject, const Refusal* refusal);
  bool tell_trail(const nlohmann::json& fields, bool durably);

  int recorder_fd_;
  service::TrailClient trail_;
  common::UniqueFd file_;
  uint64_t room_;
};

}  // namespace egress
