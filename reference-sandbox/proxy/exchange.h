#pragma once

#include "reference-sandbox/egress/http/parser.h"
#include "reference-sandbox/proxy/client.h"

namespace egress {

/// Takes a request whose head has been parsed through each step from the decision to the end of the
/// response. True if the connection can carry another. Throws a Refusal.
Task<bool> exchange(Services& services, Client& client, Message& request, Parser& parser);

}  // namespace egress
