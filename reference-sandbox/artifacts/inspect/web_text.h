#pragma once

#include <string>
#include <string_view>

// Text as a browser comes to see it.
namespace artifacts {

/// Numeric references and the named ones that stand for ASCII are replaced.
std::string without_references(std::string_view text);
std::string without_css_escapes(std::string_view text);

/// In lower case, without references, spaces or control characters, and with "\" as "/".
std::string plain_url(std::string_view text);

// These take a plain URL.
bool is_remote_url(std::string_view url);
/// Also true for a data: URL of anything but a picture, a font or media.
bool is_active_url(std::string_view url);

}  // namespace artifacts
