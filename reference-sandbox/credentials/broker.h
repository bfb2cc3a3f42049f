#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "reference-sandbox/credentials/credential.h"
#include "reference-sandbox/credentials/reply_filter.h"
#include "reference-sandbox/egress/http/destination.h"
#include "reference-sandbox/egress/rules/decide.h"

namespace credentials {

/// Holds one task's secrets, and decides where its handles stand for them. Each check throws a
/// Refusal. The steps are virtual so that the selftest's weakened variant can spoil them one at a
/// time.
class Broker {
 public:
  /// The lifetimes begin now.
  explicit Broker(std::vector<Credential> credentials);
  virtual ~Broker() = default;

  [[nodiscard]] const std::vector<Credential>& credentials() const { return credentials_; }

  /// Those whose handles are in the URL or headers. In a body a handle is just text.
  virtual std::vector<const Credential*> presented_in(const egress::Message& request);
  void check(const Credential& credential, const egress::Message& request,
             const egress::Destination& destination) const;
  /// Neither expired nor revoked. To be asked again at the moment of sending.
  virtual void check_in_force(const Credential& credential) const;
  virtual void add_secret(const Credential& credential, egress::Message& request) const;

  /// Null unless the host is some credential's. It applies with or without a handle, since a server
  /// may show later what it was sent earlier.
  [[nodiscard]] virtual std::unique_ptr<ReplyFilter> filter_for(const egress::Host& host,
                                                                const egress::Message& request);

  /// The old secret stays masked.
  void replace_secret(const std::string& name, const std::string& secret);

  virtual void revoke() { is_revoked_ = true; }

 protected:
  virtual void check_destination(const Credential& credential, const egress::Origin& origin) const;
  virtual void check_operation(const Credential& credential,
                               const egress::Operation& operation) const;
  virtual void check_placement(const Credential& credential, const egress::Message& request) const;

  [[nodiscard]] const SecretMask& mask() const { return mask_; }

 private:
  std::vector<Credential> credentials_;
  SecretMask mask_;
  std::chrono::nanoseconds issued_;
  bool is_revoked_ = false;
};

}  // namespace credentials
