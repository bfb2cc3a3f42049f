#pragma once

#include "reference-sandbox/egress/client.h"

namespace egress {

/// Throws the Refusal for a read from the upstream that brought nothing.
void check_upstream_read(Io result);

/// Passes the response on piece by piece, as it arrives; a redirect is a response like any other.
/// True if the client's connection can carry another request. Throws a Refusal.
Task<bool> relay_response(Services& services, Client& client, const Message& request,
                          std::unique_ptr<Upstream> upstream);

}  // namespace egress
