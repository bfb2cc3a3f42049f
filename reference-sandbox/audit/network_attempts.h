#pragma once

#include <linux/seccomp.h>

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "reference-sandbox/audit/process_memory.h"

namespace audit {

/// The name that a DNS query asks about.
std::optional<std::string> queried_name(std::string_view datagram);

/// Makes records of calls that would take the workload past its own loopback, where it has no
/// route, and of its DNS queries, which nothing answers.
class NetworkAttempts {
 public:
  /// For connect(), sendto(), sendmsg() and sendmmsg().
  std::vector<nlohmann::json> records_of(const seccomp_notif& call);

 private:
  struct Span {
    uint64_t address;
    uint64_t size;
  };
  struct Call;

  void note_connect(Call& call, Span name);
  void note_send(Call& call, Span name, Span data);
  void note_message(Call& call, uint64_t header);

  /// The server that a thread's descriptor was last connected to, if that was on the port of DNS.
  std::map<std::pair<uint32_t, int>, std::string> resolvers_;
};

}  // namespace audit
