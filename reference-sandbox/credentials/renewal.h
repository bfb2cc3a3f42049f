#pragma once

#include <map>

#include "reference-sandbox/credentials/broker.h"
#include "reference-sandbox/egress/events.h"
#include "reference-sandbox/egress/io/workers.h"
#include "reference-sandbox/service/host_helper.h"

namespace credentials {

/// Fetches secrets anew from their files and commands, so that short-lived ones last a whole task.
class Renewal {
 public:
  explicit Renewal(egress::EventLoop& loop) : asker_(loop, 1) {}

  /// Before the proxy confines itself.
  void begin(const std::vector<Credential>& all);

  /// If the source fails, the old secret stays. Throws NotRecorded.
  egress::Task<> renew_if_due(const Credential& credential, Broker& broker,
                              egress::EventLog& events);
  /// Its host has turned it down.
  void hasten(const Credential& credential);

 private:
  struct State {
    egress::Clock::time_point fetched;
    egress::Clock::time_point due;
    bool is_under_way = false;
  };

  std::map<std::string, State> states_;
  std::optional<service::HostHelper> helper_;
  /// One thread, so that whoever waits for a renewal is resumed after it.
  egress::Workers asker_;
};

}  // namespace credentials
