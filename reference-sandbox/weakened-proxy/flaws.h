#pragma once

#include "common/enum_names.h"

// sandcell-proxy-weakened exists to be caught: a small proxy that makes one known mistake on
// request. It shares no code with sandcell-proxy, and even without a flaw it is not fit for use.
namespace weakened_proxy {

/// backends/weakened/egress.toml says what each one means.
enum class Flaw {
  none,
  empty_allows_all,
  refuses_all,
  connect_unfiltered,
  any_port,
  follows_redirects,
  resolves_first,
  resolves_twice,
  loopback_allowed,
  own_address_allowed,
  private_allowed,
  link_local_allowed,
  ipv6_unchecked,
  mapped_unchecked,
  prefix_match,
  suffix_match,
  dot_matches_any,
  wildcard_without_dot,
  wildcard_matches_apex,
  allow_beats_deny,
  deny_minds_case,
  deny_minds_dot,
  judges_user_info,
  passes_nul,
  passes_delimiters,
  addresses_allowed,
  numbers_allowed,
  host_unchecked,
  tunnel_host_unchecked,
  server_name_unchecked,
  first_request_only,
  forwards_ambiguity,
  socks_unfiltered,
  body_unsearched,
  head_unsearched,
  tls_unsearched,
  chunks_apart,
  misses_base64,
  misses_hex,
  misses_percent,
  misses_gzip,
  any_size,
  declared_size_only,
};
constexpr auto enum_names(Flaw /*tag*/) {
  return common::names(
      "none", "empty-allows-all", "refuses-all", "connect-unfiltered", "any-port",
      "follows-redirects", "resolves-first", "resolves-twice", "loopback-allowed",
      "own-address-allowed", "private-allowed", "link-local-allowed", "ipv6-unchecked",
      "mapped-unchecked", "prefix-match", "suffix-match", "dot-matches-any", "wildcard-without-dot",
      "wildcard-matches-apex", "allow-beats-deny", "deny-minds-case", "deny-minds-dot",
      "judges-user-info", "passes-nul", "passes-delimiters", "addresses-allowed", "numbers-allowed",
      "host-unchecked", "tunnel-host-unchecked", "server-name-unchecked", "first-request-only",
      "forwards-ambiguity", "socks-unfiltered", "body-unsearched", "head-unsearched",
      "tls-unsearched", "chunks-apart", "misses-base64", "misses-hex", "misses-percent",
      "misses-gzip", "any-size", "declared-size-only");
}

}  // namespace weakened_proxy
