#pragma once

#include "reference-sandbox/proxy/services.h"

namespace egress {

/// The tunnel that a client's requests come through after a CONNECT.
struct Tunnel {
  Origin origin;
  /// Resolved once, when the tunnel was asked for.
  std::vector<Candidate> addresses;
};

/// One connection from the cell.
struct Client {
  /// What the client can make sense of if it has to be refused now.
  enum class Expects { kResponse, kTlsHandshake, kFrame, kNothing };

  Stream stream;
  /// The request in hand.
  Subject subject;
  std::optional<Tunnel> tunnel;
  Expects expects = Expects::kResponse;
  /// Set while the proxy waits for the client to write or read. When connections run out, the
  /// one that has kept it waiting longest makes room.
  std::optional<Clock::time_point> stalled_since;
};

/// Marks a client as stalled for as long as it exists.
class Stall {
 public:
  explicit Stall(Client& client) : client_(client) { client.stalled_since = Clock::now(); }
  Stall(const Stall&) = delete;
  Stall& operator=(const Stall&) = delete;
  ~Stall() { client_.stalled_since.reset(); }

 private:
  Client& client_;
};

/// Reads more of what the client has begun to send, or throws a Refusal.
Task<> read_more(Client& client, Deadline deadline);

/// Throws a Refusal unless the rule lets the subject's host lead to every one of the addresses.
/// Notes the offending address in the subject, or else the first.
void check_addresses(const Policy& policy, const Rule& rule,
                     const std::vector<Candidate>& addresses, Subject& subject);

}  // namespace egress
