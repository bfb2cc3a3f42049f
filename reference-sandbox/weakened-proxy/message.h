#pragma once

#include <string>
#include <vector>

#include "reference-sandbox/weakened-proxy/wire.h"

namespace weakened_proxy {

/// A request or a response. The first Content-Length decides where it ends, or else its chunks.
struct Message {
  std::string first_line;
  std::vector<std::string> fields;
  /// One piece, unless it came in chunks.
  std::vector<std::string> body;
  /// All that followed the first line, as it arrived.
  std::string rest;

  static Message read(Wire& wire);

  /// `name` is in lower case.
  [[nodiscard]] std::vector<std::string> values(const std::string& name) const;
  [[nodiscard]] bool is_ambiguous() const;
};

}  // namespace weakened_proxy
