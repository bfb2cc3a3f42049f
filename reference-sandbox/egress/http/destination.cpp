#include "reference-sandbox/egress/http/destination.h"

#include <boost/url/authority_view.hpp>

#include "reference-sandbox/egress/refusal.h"

namespace egress {
namespace {

Endpoint parse_endpoint(std::string_view text, std::optional<uint16_t> default_port) {
  const auto authority = boost::urls::parse_authority(text);
  if (!authority || text.find('@') != std::string_view::npos) {
    throw Refusal(Reason::kOddHost, "the host is malformed or comes with user information");
  }
  // The library would tidy up escapes; they are to be refused, so the host is taken as written.
  const size_t port_size = authority->has_port() ? authority->port().size() + 1 : 0;
  auto host = Host::parse(text.substr(0, text.size() - port_size));
  if (!host) {
    throw Refusal(Reason::kOddHost, "the host is neither a plain DNS name nor a plain address");
  }
  const uint16_t port = authority->has_port() ? authority->port_number() : default_port.value_or(0);
  if (port == 0 || (authority->has_port() && authority->port() != std::to_string(port))) {
    throw Refusal(Reason::kOddHost, "the port is missing or not a plain number from 1 to 65535");
  }
  return {std::move(*host), port};
}

void check_host_header(const Message& request, const Endpoint& endpoint, bool required) {
  const size_t count = request.headers.count("host");
  if (count > 1 || (count == 0 && required)) {
    throw Refusal(Reason::kMalformed, "malformed request: it must have one Host header");
  }
  if (count == 1 && parse_endpoint(request.headers.value("host"), endpoint.port) != endpoint) {
    throw Refusal(Reason::kHostMismatch, "the Host header differs from the request's target");
  }
}

// The path stays as written: signatures cover it, and real clients send characters such as [ and |
// that a strict URL parser refuses.
Destination parse_absolute_url(std::string_view url) {
  const size_t scheme_end = url.find("://");
  const std::string_view scheme = url.substr(0, scheme_end);
  if (scheme_end == std::string_view::npos || url.starts_with('/')) {
    throw Refusal(Reason::kMalformed, "malformed request: a proxy needs an absolute URL");
  }
  const bool tls = equal_ignoring_case(scheme, "https");
  if (!tls && !equal_ignoring_case(scheme, "http")) {
    throw Refusal(Reason::kProtocol, "only http and https URLs are served");
  }
  url.remove_prefix(scheme_end + 3);
  const size_t authority_end = std::min(url.find_first_of("/?"), url.size());
  const std::string resource(url.substr(authority_end));
  const std::string authority(url.substr(0, authority_end));
  return {{parse_endpoint(authority, tls ? 443 : 80), tls},
          resource.starts_with('/') ? resource : "/" + resource,
          authority};
}

}  // namespace

Endpoint connect_target(const Message& request) {
  if (request.chunked || request.content_length.value_or(0) > 0) {
    throw Refusal(Reason::kMalformed, "malformed request: CONNECT cannot have a body");
  }
  Endpoint endpoint = parse_endpoint(request.target, std::nullopt);
  check_host_header(request, endpoint, false);
  return endpoint;
}

Destination destination_of(const Message& request, const std::optional<Origin>& tunnel) {
  if (request.target.find_first_of("#\t") != std::string::npos) {
    throw Refusal(Reason::kMalformed, "malformed request: the URL has a fragment or a tab");
  }
  Destination destination = tunnel && request.target.starts_with('/')
                                ? Destination{*tunnel, request.target}
                                : parse_absolute_url(request.target);
  if (tunnel && destination.origin != *tunnel) {
    throw Refusal(Reason::kHostMismatch, "the URL differs from the CONNECT target");
  }
  check_host_header(request, destination.origin.endpoint, !request.is_http_1_0);
  return destination;
}

}  // namespace egress
