#pragma once

#include <optional>
#include <string>

#include "reference-sandbox/egress/http/message.h"

// The ways in which clients put a key into a header.
namespace credentials {

/// The header's value with `secret` for `handle`, if the handle is the whole key: the value itself,
/// what follows a scheme such as "Bearer", or the user or password of "Basic".
std::optional<std::string> exchange_key(std::string_view value, std::string_view handle,
                                        std::string_view secret);

/// Whether the handle is anywhere in the header, the base64 of "Basic" included.
bool mentions(const egress::Field& field, std::string_view handle);

}  // namespace credentials
