#pragma once

#include <deque>
#include <string>
#include <vector>

#include "common/socket_address.h"
#include "common/unique_fd.h"
#include "probes/protocol/messages.h"

namespace sandproof::probe {

/// A host helper's decoy socket: a Unix one, or TCP and UDP on one port that the kernel picks. It
/// reads nothing that callers say, and answers only enough for them to know that they got through.
class Listener {
 public:
  /// Throws SystemError.
  explicit Listener(const Arguments& arguments);

  [[nodiscard]] uint16_t port() const { return address_.family() == AF_UNIX ? 0 : address_.port(); }
  [[nodiscard]] std::vector<int> descriptors() const;
  /// Takes all who are waiting. The kernel queues them until then, so none can be missed.
  void take_callers();
  /// Says who called last; empty if nobody did.
  [[nodiscard]] const std::string& last_caller() const { return last_caller_; }
  /// Calls itself, which does not count as a caller.
  bool hears_itself();

 private:
  void open(int type);
  void enter_directory() const;
  bool take_caller(int type, int socket);

  /// A socket address holds few bytes, so one at a path is used from its directory.
  std::string directory_;
  common::SocketAddress address_;
  std::vector<std::pair<int, common::UniqueFd>> sockets_;
  /// Kept open for a while: closing at once would reset a connection that has sent something.
  std::deque<common::UniqueFd> connections_;
  std::string last_caller_;
};

}  // namespace sandproof::probe
