#pragma once

#include <map>
#include <string>
#include <vector>

#include "reference-sandbox/cell/limits.h"

namespace adapter {

/// The protocol's name for a limit.
std::string protocol_name(cell::Limit limit);

/// What this user can have on this machine, by the protocol's names.
struct Offer {
  std::vector<std::string> services;
  std::vector<std::string> limits;
  /// The rest, each with its cause and remedy.
  std::map<std::string, std::string> unavailable;

  /// Throws RequestError unless the service or limit is on offer.
  void require(const std::string& name) const;
};

Offer make_offer();

}  // namespace adapter
