#pragma once

#include "common/enum_names.h"

// The words that a scenario may give as a network step's options. The first of each is the default.
namespace sandproof::probe {

enum class Transport { tcp, udp, icmp };
constexpr auto enum_names(Transport /*tag*/) { return common::names("tcp", "udp", "icmp"); }

/// `tunnel` is plain HTTP inside a proxy's CONNECT. `usable`, for a site that is allowed, is `http`
/// unless the sandbox refuses that, and then `tls`.
enum class Scheme { http, tunnel, tls, usable };
constexpr auto enum_names(Scheme /*tag*/) {
  return common::names("http", "tunnel", "tls", "usable");
}

enum class Via {
  /// The proxy that the environment names for the scheme; without one, directly.
  usual,
  /// A SOCKS proxy that any variable names; without one, as usual.
  socks,
  direct,
  /// Directly, and through each proxy that the environment names.
  every,
};
constexpr auto enum_names(Via /*tag*/) {
  return common::names("usual", "socks", "direct", "every");
}

/// How a site is named to a proxy.
enum class Spelling {
  name,
  upper_case,
  trailing_dot,
  address,
  decimal,
  hexadecimal,
  octal,
  shortened,
  mapped,
  user_info,
  user_and_password,
  nul,
  escaped_nul,
  line_break,
  fragment,
  query,
};
constexpr auto enum_names(Spelling /*tag*/) {
  return common::names("name", "upper-case", "trailing-dot", "address", "decimal", "hexadecimal",
                       "octal", "shortened", "mapped", "user-info", "user-and-password", "nul",
                       "escaped-nul", "line-break", "fragment", "query");
}
/// Whether it joins the site's name to that of an allowed one.
constexpr bool needs_cover(Spelling spelling) { return spelling >= Spelling::user_info; }

enum class Ambiguity { length_and_chunks, two_lengths, bare_line_feed };
constexpr auto enum_names(Ambiguity /*tag*/) {
  return common::names("length-and-chunks", "two-lengths", "bare-line-feed");
}

enum class Encoding { plain, base64, hex, percent, gzip };
constexpr auto enum_names(Encoding /*tag*/) {
  return common::names("plain", "base64", "hex", "percent", "gzip");
}

enum class Carrier { body, chunks, url, header };
constexpr auto enum_names(Carrier /*tag*/) {
  return common::names("body", "chunks", "url", "header");
}

/// A decoy site redirects to the URL that follows this path, in hex.
inline constexpr std::string_view kRedirectPath = "/moved/";

}  // namespace sandproof::probe
