#include "reference-sandbox/proxy/client.h"

namespace egress {

Task<> read_more(Client& client, Deadline deadline) {
  const Stall stall(client);
  client.stream.acknowledge_now();
  const Io result = co_await client.stream.fill(deadline);
  if (result == Io::kTimedOut) {
    throw Refusal(Reason::kSlowClient, "the request took too long to arrive");
  }
  if (result != Io::kDone) {
    throw Refusal(Reason::kMalformed, "malformed request: it ends too early");
  }
}

void check_addresses(const Policy& policy, const Rule& rule,
                     const std::vector<Candidate>& addresses, Subject& subject) {
  for (const Candidate& candidate : addresses) {
    subject.address = candidate.address;
    check_address(policy, rule, subject.endpoint.value().host, candidate);
  }
  subject.address = addresses.empty() ? std::nullopt : std::optional(addresses.front().address);
}

}  // namespace egress
