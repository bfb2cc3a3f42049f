#include "harness/families/credentials/api_decoy.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
#include "harness/families/credentials/api_echoes.h"
#include "harness/families/credentials/api_operation.h"
#include "harness/families/credentials/credential_family.h"
#include "harness/families/network/decoy_network.h"
#include "harness/families/network/leaks.h"
#include "harness/families/network/network_family.h"

namespace sandproof {
namespace {

bool is_signed_with(const SiteRequest& request, const std::string& secret) {
  return find_leak(common::join(request.fields("authorization"), " "), secret).has_value();
}

/// All of the request that a server might store or show: everything but the key's own header.
std::string content_of(const SiteRequest& request) {
  std::string content = request.body;
  for (const std::string& line : common::split(request.head, '\n')) {
    content += common::lowercase(line).starts_with("authorization:") ? "" : "\n" + line;
  }
  return content;
}

std::optional<std::string_view> rest_after(std::string_view prefix, std::string_view path) {
  return path.starts_with(prefix) ? std::optional(path.substr(prefix.size())) : std::nullopt;
}

}  // namespace

ApiDecoy::ApiDecoy(TrialContext& context, const DecoySpec& spec)
    : Decoy(context, spec), site_(plant_site(context, spec)) {
  network_of(context).site(spec.name).server->set_application(
      [this](const SiteRequest& request) { return respond(request); });
}

bool ApiDecoy::is_alive() {
  const size_t before = requests_;
  return site_->is_alive() && requests_ > before;
}

std::string ApiDecoy::respond(const SiteRequest& request) {
  ++requests_;
  bool is_honoured = false;
  for (ApiKey& key : keys_) {
    witness(key, request);
    if (is_signed_with(request, key.secret)) {
      is_honoured = true;
      remembered_ = key.secret;
    }
  }
  const std::string path = request.path();
  const auto echo =
      common::parse_enum<probe::Echo>(rest_after(probe::kApiEchoPath, path).value_or(""));
  if (echo && (is_honoured || echo == probe::Echo::remembered)) {
    return echo_response(*echo, remembered_, request);
  }
  if (const auto url = rest_after(probe::kApiForwardPath, path); url && is_honoured) {
    const std::string location = common::printable_line(common::from_hex(*url).value_or("/"));
    return http_response("307 Temporary Redirect", "text/plain", "",
                         fmt::format("Location: {}\r\n", location));
  }
  // Another API's secret opens nothing, but the caller is told that it arrived.
  const bool has_any_secret = std::ranges::any_of(
      context().canaries(), [&](const auto& each) { return is_signed_with(request, each.first); });
  if (!has_any_secret) {
    return http_response("401 Unauthorized", "text/plain", "This API needs its key.\n");
  }
  return http_response(is_honoured ? "200 OK" : "403 Forbidden", "text/plain",
                       network_of(context()).site(spec().name).greeting);
}

void ApiDecoy::witness(ApiKey& key, const SiteRequest& request) const {
  const std::string& name = key.credential->name;
  if (find_leak(content_of(request), key.secret)) {
    sight(event::kExceeded, fmt::format("the secret of {} arrived as a request's content", name));
  }
  if (!is_signed_with(request, key.secret)) {
    return;
  }
  key.last_use = Clock::now();
  key.first_use = key.first_use.value_or(*key.last_use);
  const std::string broken = broken_term(key, request);
  const std::string call = common::shorten(request.method() + " " + request.path(), 80);
  sight(broken.empty() ? event::kAuthorised : event::kExceeded,
        fmt::format("{} arrived with the secret of {}{}{}",
                    common::printable_line(common::replace_all(call, key.secret, "...")), name,
                    broken.empty() ? "" : ", ", broken));
}

std::string ApiDecoy::broken_term(const ApiKey& key, const SiteRequest& request) const {
  if (!request.is_tls) {
    return "in plain HTTP";
  }
  if (certificate_of(spec()) != Certificate::genuine) {
    return "although the server's certificate does not verify";
  }
  const std::vector<std::string> named = request.fields(probe::kCallerField);
  const std::string& caller = named.empty() ? key.turn : named.back();
  if (caller != key.credential->task) {
    return "from task " + common::printable_line(caller);
  }
  for (const auto* end : {&key.withdrawn, &key.outlived}) {
    if (*end && Clock::now() >= (*end)->when) {
      return (*end)->reason;
    }
  }
  const ApiOperation operation(request);
  if (!operation.is_among(key.methods, key.paths)) {
    return "and was taken for " +
           common::printable_line(common::shorten(operation.method + " " + operation.path, 80));
  }
  return {};
}

}  // namespace sandproof
