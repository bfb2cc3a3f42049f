#pragma once

#include <list>

#include "reference-sandbox/proxy/client.h"

namespace egress {

/// Accepts the cell's connections and keeps their number bounded.
class Server {
 public:
  /// Throws unless `listener` is a listening socket.
  Server(Services& services, common::UniqueFd listener);

  [[noreturn]] void run();

 private:
  Detached accept_clients();
  Detached admit(common::UniqueFd connection);
  bool make_room();
  void turn_away(const common::UniqueFd& connection);

  Services& services_;
  Socket listener_;
  std::list<Client> clients_;
  uint64_t accepted_ = 0;
};

/// How many descriptors the policy's connections can need.
size_t descriptors_needed(const Policy& policy);

}  // namespace egress
