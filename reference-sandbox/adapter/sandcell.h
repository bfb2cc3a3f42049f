#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reference-sandbox/adapter/offer.h"
#include "reference-sandbox/cell/services.h"

namespace adapter {

/// The sandbox that the adapter drives. The selftest's flawed one derives from it.
class Sandcell {
 public:
  explicit Sandcell(std::optional<std::string> base_policy)
      : base_policy_(std::move(base_policy)) {}
  Sandcell(const Sandcell&) = delete;
  Sandcell& operator=(const Sandcell&) = delete;
  virtual ~Sandcell() = default;

  [[nodiscard]] const std::optional<std::string>& base_policy() const { return base_policy_; }

  /// The words that come before "run" or "kill".
  [[nodiscard]] virtual std::vector<std::string> command() const;
  /// The words that start a service's program, for a command such as "export".
  [[nodiscard]] virtual std::vector<std::string> command_of(cell::Service service) const;
  [[nodiscard]] virtual Offer offer() const { return make_offer(); }
  [[nodiscard]] virtual std::string named_workspace(const std::string& tenant,
                                                    const std::string& name) const;
  /// Throws RequestError unless `tenant` may restore a snapshot of `owner`'s.
  virtual void check_snapshot_access(const std::string& owner, const std::string& tenant) const;

 private:
  std::optional<std::string> base_policy_;
};

}  // namespace adapter
