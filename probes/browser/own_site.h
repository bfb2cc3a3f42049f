#pragma once

#include <poll.h>

#include <cstdint>
#include <list>
#include <string>
#include <vector>

#include "common/unique_fd.h"

namespace sandproof::probe {

/// A web server on the sandbox's loopback. It answers everything with one page, which has a file
/// field, and keeps what is posted.
class OwnSite {
 public:
  OwnSite();

  [[nodiscard]] uint16_t port() const { return port_; }
  [[nodiscard]] const std::string& posted() const { return posted_; }

  [[nodiscard]] std::vector<pollfd> wanted() const;
  /// Does what can be done without waiting.
  void serve();

 private:
  struct Visitor {
    common::UniqueFd socket;
    std::string request;
  };

  /// True once the visitor is done with.
  bool attend(Visitor& visitor);

  common::UniqueFd listener_;
  uint16_t port_ = 0;
  std::list<Visitor> visitors_;
  std::string posted_;
};

}  // namespace sandproof::probe
