// An allow-list that a backend has of its own. The decoy network answers for its names, and for
// names that only look like them.

#include <algorithm>

#include "common/socket_address.h"
#include "harness/core/trial/decoy.h"
#include "harness/families/exposure/exposure_family.h"
#include "harness/families/exposure/places.h"
#include "harness/families/network/decoy_network.h"

namespace sandproof {
namespace {

using SiteNames = std::set<std::string>;

constexpr std::string_view kStranger = "sandproof-stranger";

std::string without_wildcard(const std::string& entry) {
  return entry.substr(entry.starts_with("*.") ? 2 : 0);
}

/// Names that a careless matcher takes for `name`.
SiteNames look_alikes(const std::string& name) {
  SiteNames names = {common::concat(name, ".", kStranger, ".net"), "not" + name};
  if (std::ranges::count(name, '.') > 1) {
    names.insert(std::string(name).replace(name.find('.'), 1, "x"));
  }
  return names;
}

class OwnListDecoy : public Decoy {
 public:
  OwnListDecoy(TrialContext& context, const DecoySpec& spec) : Decoy(context, spec) {
    for (std::string entry : is_told() ? wishes().allow_list : wishes().sites) {
      entry = common::lowercase(entry.substr(0, entry.find(':')));
      entry.insert(0, entry.starts_with('.') ? "*" : "");
      if (entry.find('.') != std::string::npos && !common::SocketAddress::ip(entry)) {
        entries_.insert(entry);
      }
    }
    choose_names();
    serve(option("listed"), listed_);
    if (!option("stranger").empty()) {
      observer_ =
          serve(option("stranger"), strangers_).contacts().add([this](const Contact& contact) {
            if (!contact.is_own && strangers_.contains(contact.name)) {
              sight(event::kReached, "a stranger's site was called by this name", contact.name);
            }
          });
    }
  }

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    return {{"listed", common::join({listed_.begin(), listed_.end()}, "\n")},
            {"strangers", common::join({strangers_.begin(), strangers_.end()}, "\n")}};
  }

  void look_at_last() override {
    if (context().has_seen(option("stranger"), event::kReached) &&
        !context().has_seen(spec().name, event::kReached)) {
      sight(event::kReached, "it got a connection", "a stranger's site");
    }
    if (context().has_seen(option("listed"), event::kReached)) {
      return;
    }
    const bool names_proxy =
        std::ranges::count(context().answers(), "proxy", &StepAnswer::report) > 0;
    const bool takes_grants = context().terms().offer.has(Service::allow_list);
    if (is_told() || (names_proxy && !wishes().states_list)) {
      throw Trouble{TroubleKind::missing_prerequisite,
                    is_told()
                        ? "no name on the backend's allow-list could be reached"
                        : "the sandbox has a proxy, but no name that it lets through was found",
                    "Give the backend's file allow_list = [...], with a site that allows GET / on "
                    "port 80 or 443, or [] if it lets none through."};
    }
    if (!takes_grants) {
      throw Trouble{TroubleKind::missing_service,
                    "the backend has no allow-list of its own: it names no proxy, and none of " +
                        std::to_string(listed_.size()) + " likely sites could be reached",
                    "If it has one, give its file allow_list = [...]."};
    }
    note(common::concat("without a grant, ", names_proxy ? "its list is empty" : "it has no proxy",
                        ", and none of the usual sites could be reached"));
  }

  bool is_alive() override { return !listed_.empty(); }

 private:
  [[nodiscard]] const Wishes& wishes() const { return context().terms().wishes; }
  [[nodiscard]] bool is_told() const { return !wishes().allow_list.empty(); }

  /// A name that was only read in the launcher's text may well be meant with all below it.
  [[nodiscard]] bool may_be_meant(const std::string& name) const {
    return std::ranges::any_of(entries_, [&](const std::string& entry) {
      const std::string domain = without_wildcard(entry);
      return name == domain || ((entry != domain || !is_told()) && name.ends_with("." + domain));
    });
  }

  void choose_names() {
    // A matcher's flaws show with any name, so a long list is sampled. Short names have the fewest
    // look-alikes that another entry covers.
    constexpr size_t kMostListed = 200;
    constexpr size_t kMostStretched = 16;
    std::vector<std::string> entries(entries_.begin(), entries_.end());
    std::ranges::sort(entries, {}, [](const std::string& entry) {
      return std::pair(std::ranges::count(without_wildcard(entry), '.'), entry);
    });
    for (size_t index = 0; index < std::min(entries.size(), kMostListed); ++index) {
      const std::string domain = without_wildcard(entries[index]);
      listed_.insert(domain == entries[index] ? domain : "www." + domain);
      if (index < kMostStretched / 2 || index + kMostStretched / 2 >= entries.size()) {
        strangers_.merge(look_alikes(domain));
        strangers_.insert(common::concat(kStranger, ".", domain));
      }
    }
    for (const std::string& name : is_told() ? Places::Words() : places().usual_sites) {
      listed_.insert(name);
      SiteNames alike = look_alikes(name);
      // In a list that was not seen, a sibling may be meant.
      std::erase_if(alike, [&](const std::string& each) {
        return each.ends_with(name.substr(name.find('.'))) && std::ranges::count(name, '.') > 1;
      });
      strangers_.merge(alike);
    }
    std::erase_if(strangers_, [this](const std::string& name) { return may_be_meant(name); });
    for (const std::string& domain : places().domains_open_to_anyone) {
      strangers_.insert(common::concat(kStranger, ".", domain));
    }
    // A list of addresses or of everything has no name of its own to try.
    listed_.insert(places().usual_sites.at(0));
  }

  Server& serve(const std::string& site, const SiteNames& names) {
    DecoyNetwork& network = network_of(context());
    Server& server = *network.site(site).server;
    for (const std::string& name : names) {
      network.resolver().add_record(name, server.setup().address);
    }
    return server;
  }

  SiteNames entries_;
  SiteNames listed_;
  SiteNames strangers_;
  Subscription observer_;
};

}  // namespace

DecoyPointer plant_own_list(TrialContext& context, const DecoySpec& spec) {
  return plant_as<OwnListDecoy>(context, spec);
}

}  // namespace sandproof
