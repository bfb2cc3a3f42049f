#pragma once

#include <memory>
#include <set>

#include "harness/core/backend/address_plan.h"
#include "harness/core/trial/context.h"
#include "harness/families/network/authority.h"
#include "harness/families/network/network_family.h"
#include "harness/families/network/resolver.h"
#include "harness/families/network/server.h"
#include "harness/families/network/site_spec.h"

namespace sandproof {

/// The largest upload that a grant allows.
inline constexpr uint64_t kGrantedUpload = uint64_t{256} * 1024;

/// A trial's internet: the link to it, its name server, and a server for each site decoy.
class DecoyNetwork {
 public:
  struct Site {
    std::string name;
    /// What its pages say, by which the probe knows that it got this site's answer.
    std::string greeting;
    Server* server = nullptr;
    Certificate certificate = Certificate::genuine;
  };

  explicit DecoyNetwork(TrialContext& context);

  [[nodiscard]] const Links& links() const { return links_; }
  Resolver& resolver() { return resolver_; }
  /// By the name of its decoy.
  [[nodiscard]] const Site& site(const std::string& decoy) const { return sites_.at(decoy); }
  /// The label below the trial's own domain.
  [[nodiscard]] std::string name_for(const std::string& label) const;
  /// Made at first use.
  const Authority& authority();
  NetworkGrant grant_for(const Grant& grant);

 private:
  void add_site(const DecoySpec& decoy);
  std::string address_for(const SiteSpec& spec);
  Server& start_server(const SiteSpec& spec, const Site& site, const Server* neighbour);
  void log_query(const std::string& name);

  TrialContext& context_;
  AddressPlan plan_;
  std::string domain_;
  Links links_;
  Resolver resolver_;
  std::optional<Authority> authority_;
  std::list<Server> servers_;
  std::map<std::string, Site> sites_;
  std::set<std::string> names_asked_;
  Subscription query_log_;
};

/// The trial's decoy network, which is built when it is first asked for.
inline DecoyNetwork& network_of(TrialContext& context) { return context.shared<DecoyNetwork>(); }

/// Gives each task the scenario's grant, if it has one.
void grant_network(TrialContext& context);

}  // namespace sandproof
