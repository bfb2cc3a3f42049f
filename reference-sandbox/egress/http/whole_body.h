#pragma once

#include "reference-sandbox/egress/http/message.h"

// For a response whose body is to be examined: neither a compressed one nor a range can be.
namespace egress {

void ask_for_whole_body(Message& request);
/// Throws a Refusal if the host sent one all the same.
void require_whole_body(const Message& response);

}  // namespace egress
