#pragma once

#include <optional>
#include <string_view>

#include "reference-sandbox/egress/inspection/scanner.h"

namespace inspection {

/// The kind of the first secret that stands in the text as it is, with no decoding.
std::optional<std::string_view> find_secret(std::string_view text, const SecretKinds& exempt);

}  // namespace inspection
