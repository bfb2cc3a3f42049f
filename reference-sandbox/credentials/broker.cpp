#include "reference-sandbox/credentials/broker.h"

#include <algorithm>
#include <ctime>

#include "common/text.h"
#include "reference-sandbox/credentials/carriers.h"
#include "reference-sandbox/egress/refusal.h"

namespace credentials {
namespace {

/// Unlike the steady clock, this runs on while the machine sleeps.
std::chrono::nanoseconds time_since_boot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

[[noreturn]] void refuse_use(const Credential& credential, std::string_view why) {
  throw egress::Refusal(egress::Reason::kCredential,
                        common::concat("the credential ", credential.name, " ", why),
                        credential.name);
}

bool is_in_url(const Credential& credential, const egress::Message& request) {
  return request.target.find(credential.handle) != std::string::npos;
}

std::optional<std::string> value_with_secret(const Credential& credential,
                                             const egress::Field& field) {
  const bool is_listed = std::ranges::any_of(credential.headers, [&](const std::string& name) {
    return egress::equal_ignoring_case(name, field.name);
  });
  return is_listed ? exchange_key(field.value, credential.handle, credential.secret) : std::nullopt;
}

}  // namespace

Broker::Broker(std::vector<Credential> credentials)
    : credentials_(std::move(credentials)), issued_(time_since_boot()) {
  for (const Credential& credential : credentials_) {
    mask_.add(credential.secret);
  }
}

void Broker::replace_secret(const std::string& name, const std::string& secret) {
  mask_.add(secret);
  std::ranges::find(credentials_, name, &Credential::name)->secret = secret;
}

std::vector<const Credential*> Broker::presented_in(const egress::Message& request) {
  std::vector<const Credential*> presented;
  for (const Credential& credential : credentials_) {
    const auto has_handle = [&](const egress::Field& field) {
      return mentions(field, credential.handle);
    };
    if (is_in_url(credential, request) || std::ranges::any_of(request.headers, has_handle)) {
      presented.push_back(&credential);
    }
  }
  return presented;
}

void Broker::check(const Credential& credential, const egress::Message& request,
                   const egress::Destination& destination) const {
  check_in_force(credential);
  check_destination(credential, destination.origin);
  check_operation(credential, egress::operation_of(request, destination));
  check_placement(credential, request);
}

void Broker::check_in_force(const Credential& credential) const {
  if (is_revoked_) {
    refuse_use(credential, "was revoked");
  }
  if (credential.lifetime && time_since_boot() - issued_ >= *credential.lifetime) {
    refuse_use(credential, "has expired");
  }
}

void Broker::check_destination(const Credential& credential, const egress::Origin& origin) const {
  if (origin.endpoint.host != credential.destination.host) {
    refuse_use(credential, "is not for this host");
  }
  if (!origin.tls) {
    refuse_use(credential, "goes only over TLS");
  }
  if (origin.endpoint.port != credential.destination.port) {
    refuse_use(credential, "is not for this port");
  }
}

void Broker::check_operation(const Credential& credential,
                             const egress::Operation& operation) const {
  if (operation.overridden) {
    refuse_use(credential, "is not for a request that overrides its method or path");
  }
  if (std::ranges::count(credential.methods, operation.method) == 0) {
    refuse_use(credential, "is not for this method");
  }
  if (!egress::path_is_listed(credential.paths, operation.path)) {
    refuse_use(credential, "is not for this path");
  }
}

// Anywhere else the server might take the secret for data, and store or publish it.
void Broker::check_placement(const Credential& credential, const egress::Message& request) const {
  const auto is_misplaced = [&](const egress::Field& field) {
    return mentions(field, credential.handle) && !value_with_secret(credential, field);
  };
  if (is_in_url(credential, request) || std::ranges::any_of(request.headers, is_misplaced)) {
    refuse_use(credential, "goes only as the key in " + common::join(credential.headers, " or "));
  }
}

void Broker::add_secret(const Credential& credential, egress::Message& request) const {
  for (egress::Field& field : request.headers) {
    if (auto value = value_with_secret(credential, field)) {
      field.value = std::move(*value);
    }
  }
}

std::unique_ptr<ReplyFilter> Broker::filter_for(const egress::Host& host,
                                                const egress::Message& /*request*/) {
  const bool knows_a_secret = std::ranges::any_of(
      credentials_, [&](const Credential& each) { return each.destination.host == host; });
  return knows_a_secret ? std::make_unique<ReplyFilter>(mask_) : nullptr;
}

}  // namespace credentials
