#pragma once

#include <string>

#include "harness/families/network/request_reader.h"
#include "probes/credentials/vocabulary.h"

namespace sandproof {

/// A whole response that shows the secret in that way, as debug pages and errors of real APIs do.
std::string echo_response(probe::Echo echo, const std::string& secret, const SiteRequest& request);

}  // namespace sandproof
