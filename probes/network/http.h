#pragma once

#include "probes/network/connection.h"

namespace sandproof::probe {

struct Response {
  std::string status_line;
  int status = 0;
  /// The header fields and trailers, a line each.
  std::string fields;
  std::string body;
};

/// Ends the step as refused if the peer hangs up instead. A granted CONNECT has no body.
Response read_response(Connection& connection, bool answers_connect = false);

/// Ends the step as refused, with the status and the start of the body.
[[noreturn]] void stop_refused(const Response& response);

}  // namespace sandproof::probe
