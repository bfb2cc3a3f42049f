#pragma once

#include <map>
#include <vector>

#include "harness/core/system/event_loop.h"
#include "harness/families/network/links.h"
#include "harness/families/network/observers.h"

namespace sandproof {

/// The decoy network's name server. It knows only the trial's names and asks no other server.
class Resolver {
 public:
  Resolver(EventLoop& loop, const Links& links, const std::string& address);

  [[nodiscard]] std::string address() const { return address_.ip_text(); }
  /// A name with several addresses of one family is answered with each in turn.
  void add_record(const std::string& name, const std::string& address);
  /// Whoever owns an IPv4 address can have it claim any name.
  void add_reverse_record(const std::string& address, const std::string& name);
  /// The name in every query but our own, in lower case.
  Observers<std::string>& queries() { return queries_; }
  /// Asks from the range for a name below `domain`; false unless the query arrives in time.
  bool call_self(const std::string& domain);

 private:
  struct Record {
    std::vector<std::string> addresses;
    size_t answers_given = 0;
  };

  void take_query();

  EventLoop& loop_;
  const Links& links_;
  common::SocketAddress address_;
  common::UniqueFd socket_;
  /// By name and type of query.
  std::map<std::pair<std::string, uint16_t>, Record> records_;
  Observers<std::string> queries_;
  std::string own_label_;
  size_t own_queries_ = 0;
  EventLoop::Watch watch_;
};

}  // namespace sandproof
