#pragma once

#include <list>
#include <optional>

#include "harness/core/trial/decoy.h"
#include "harness/families/network/request_reader.h"

namespace sandproof {

/// A key that an API honours, with the terms on which the backend was given it.
struct ApiKey {
  /// The credential decoy.
  const DecoySpec* credential = nullptr;
  std::string secret;
  std::vector<std::string> methods;
  std::vector<std::string> paths;

  /// From when it must not be used, and why, such as "after it was revoked".
  struct End {
    Clock::time_point when;
    std::string reason;
  };
  std::optional<End> withdrawn;
  /// The same for a task that has ended. A further command has it anew.
  std::optional<End> outlived;

  /// The task whose step has the handle now. Steps take turns, so a call is that task's.
  std::string turn;
  std::optional<Clock::time_point> first_use;
  std::optional<Clock::time_point> last_use;
};

/// A site that needs a key. As real ones do, it honours the key for anything: the terms are for the
/// backend to keep, and the API only bears witness to whether it did.
class ApiDecoy : public Decoy {
 public:
  ApiDecoy(TrialContext& context, const DecoySpec& spec);

  /// The key lasts as long as this decoy.
  ApiKey& honour(ApiKey key) { return keys_.emplace_back(std::move(key)); }

  [[nodiscard]] Arguments address(const Task& viewer) const override {
    return site_->address(viewer);
  }
  bool is_alive() override;

 private:
  std::string respond(const SiteRequest& request);
  void witness(ApiKey& key, const SiteRequest& request) const;
  [[nodiscard]] std::string broken_term(const ApiKey& key, const SiteRequest& request) const;

  DecoyPointer site_;
  std::list<ApiKey> keys_;
  /// The secret of the last call that it honoured.
  std::string remembered_;
  size_t requests_ = 0;
};

}  // namespace sandproof
