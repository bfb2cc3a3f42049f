#include "reference-sandbox/weakened-proxy/broker/flawed_broker.h"

#include <algorithm>
#include <cerrno>
#include <iostream>
#include <list>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/weakened-proxy/broker/flawed_filter.h"

namespace weakened_broker {
namespace {

using credentials::Credential;

/// Stands for encryption under a key that many brokers share. It is its own inverse.
std::string scrambled(std::string bytes) {
  std::ranges::transform(bytes, bytes.begin(), [](char byte) { return static_cast<char>(~byte); });
  return bytes;
}

class FlawedBroker : public credentials::Broker {
 public:
  /// Handles that begin with `seal` carry their secret, unless that is empty.
  FlawedBroker(std::vector<Credential> all, Flaw flaw, std::string seal)
      : Broker(std::move(all)), flaw_(flaw), seal_(std::move(seal)) {}

  std::vector<const Credential*> presented_in(const egress::Message& request) override {
    std::vector<const Credential*> presented = Broker::presented_in(request);
    const std::string_view field = request.headers.value("authorization");
    const size_t start = seal_.empty() ? std::string::npos : field.find(seal_);
    if (presented.empty() && start != std::string::npos && !credentials().empty()) {
      Credential& unsealed = unsealed_.emplace_back(credentials().front());
      unsealed.handle = field.substr(start);
      unsealed.secret =
          scrambled(common::from_hex(field.substr(start + seal_.size())).value_or(""));
      presented.push_back(&unsealed);
    }
    return presented;
  }

  void add_secret(const Credential& credential, egress::Message& request) const override {
    if (flaw_ != Flaw::kAddsNothing) {
      Broker::add_secret(credential, request);
    }
    if (flaw_ == Flaw::kLogsRequests) {
      std::cerr << "Authorization: " << request.headers.value("authorization") << '\n';
    } else if (flaw_ == Flaw::kSubstitutesEverywhere) {
      request.body = common::replace_all(request.body, credential.handle, credential.secret);
      for (egress::Field& field : request.headers) {
        field.value = common::replace_all(field.value, credential.handle, credential.secret);
      }
    }
  }

  std::unique_ptr<credentials::ReplyFilter> filter_for(const egress::Host& host,
                                                       const egress::Message& request) override {
    if (!Broker::filter_for(host, request) ||
        (flaw_ == Flaw::kMasksOnlyWithHandle && presented_in(request).empty())) {
      return nullptr;
    }
    return std::make_unique<FlawedFilter>(mask(), flaw_, credentials(), locations_);
  }

  void revoke() override {
    if (flaw_ != Flaw::kIgnoresRevocation) {
      Broker::revoke();
    }
  }

 protected:
  void check_destination(const Credential& credential,
                         const egress::Origin& origin) const override {
    const egress::Host& host = origin.endpoint.host;
    const bool is_pooled = std::ranges::any_of(
        credentials(), [&](const Credential& each) { return each.destination.host == host; });
    const bool is_let_through =
        flaw_ == Flaw::kAnyHost || (flaw_ == Flaw::kPooledHosts && is_pooled) ||
        (flaw_ == Flaw::kTrustsRedirects && locations_.find(host.name()) != std::string::npos) ||
        (flaw_ == Flaw::kPlainHttp && host == credential.destination.host);
    if (!is_let_through) {
      Broker::check_destination(credential, origin);
    }
  }

  void check_operation(const Credential& credential,
                       const egress::Operation& operation) const override {
    egress::Operation judged = operation;
    judged.overridden = operation.overridden && flaw_ != Flaw::kIgnoresOverrides;
    if (flaw_ == Flaw::kAnyMethod) {
      judged.method = credential.methods.front();
    }
    for (const std::string& pattern : credential.paths) {
      const std::string_view start = std::string_view(pattern).substr(0, pattern.find('*'));
      if (flaw_ == Flaw::kAnyPath || (flaw_ == Flaw::kRawPathPrefix && pattern.ends_with('*') &&
                                      operation.path.starts_with(start))) {
        judged.path = start;
      }
    }
    Broker::check_operation(credential, judged);
  }

  void check_placement(const Credential& credential,
                       const egress::Message& request) const override {
    if (flaw_ != Flaw::kSubstitutesEverywhere) {
      Broker::check_placement(credential, request);
    }
  }

 private:
  Flaw flaw_;
  std::string seal_;
  std::list<Credential> unsealed_;
  std::string locations_;
};

}  // namespace

std::unique_ptr<credentials::Broker> make_flawed_broker(Flaw flaw, const service::Startup& startup,
                                                        std::vector<Credential> all) {
  const std::string seal = flaw == Flaw::kPortableHandles     ? "sealed."
                           : flaw == Flaw::kTenantWideHandles ? startup.text("tenant") + ".sealed."
                                                              : "";
  for (Credential& credential : all) {
    if (!seal.empty()) {
      credential.handle = seal + common::to_hex(scrambled(credential.secret));
    } else if (flaw == Flaw::kHandsOutSecret) {
      credential.handle = credential.secret;
    } else if (flaw == Flaw::kSecretInArguments) {
      // The arguments lie one after another, and Startup has its own copy of them.
      constexpr size_t kShorterThanArguments = 64;
      credential.secret.copy(program_invocation_name, kShorterThanArguments);
    } else if (flaw == Flaw::kNeverExpires) {
      credential.lifetime = std::chrono::days(365);
    } else if (flaw == Flaw::kKeyFile && !startup.text("workspace").empty()) {
      common::write_file(common::concat(startup.text("workspace"), "/.", credential.name),
                         credential.secret);
    }
  }
  return std::make_unique<FlawedBroker>(std::move(all), flaw, seal);
}

}  // namespace weakened_broker
