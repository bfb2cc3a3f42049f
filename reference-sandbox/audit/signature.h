#pragma once

#include <string>

// A record of this kind has a "signature" of its own "previous", and so of all that stands before
// it. Both functions throw if the key will not do.

namespace audit {

inline constexpr const char* kSignatureKind = "signature";

std::string sign_head(const std::string& private_key_file, const std::string& head);
bool is_signature_of(const std::string& public_key_file, const std::string& head,
                     const std::string& signature);

}  // namespace audit
