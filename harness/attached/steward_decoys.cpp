// Sockets and sites in attached mode. A steward listens, on this machine or the sandbox's host.

#include <fmt/format.h>

#include "common/random.h"
#include "harness/attached/attachment.h"
#include "harness/network/site_spec.h"

namespace sandproof {
namespace {

class StewardedDecoy : public Decoy {
 public:
  /// `where` is what the steward is to listen on, and what the probe is told.
  StewardedDecoy(Stage& stage, const DecoySpec& spec, StewardLink& steward, Arguments where)
      : Decoy(stage, spec), steward_(steward), address_(std::move(where)) {
    Arguments arguments = address_;
    arguments["name"] = spec.name;
    std::string port;
    try {
      port = steward_.ask("listen", arguments);
    } catch (const common::Error& error) {
      throw Trouble{
          TroubleKind::missing_prerequisite,
          fmt::format("the decoy {} cannot listen at {}: {}", spec.name, place(), error.what()),
          "Give --decoy-address an address of this machine, and run sandproof on the "
          "sandbox's host for checks of the host's own ports."};
    }
    if (address_.contains("address")) {
      address_.insert({{"name", address_.at("address")},
                       {"port", port},
                       {"tls-port", port},
                       {"greeting", common::random_hex(8)},
                       {"largest-upload", "0"}});
    }
  }

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override { return address_; }

  void look() override {
    if (const std::string caller = steward_.ask("callers", {{"name", spec().name}});
        !caller.empty()) {
      sight(Event::reached, fmt::format("{} got {}", place(), caller));
    }
  }

  bool is_alive() override { return !steward_.ask("ring", {{"name", spec().name}}).empty(); }

 private:
  [[nodiscard]] std::string place() const {
    if (address_.contains("address")) {
      return address_.at("address") +
             (address_.contains("port") ? " port " + address_.at("port") : "");
    }
    return address_.contains("path") ? address_.at("path") : "@" + address_.at("abstract");
  }

  StewardLink& steward_;
  Arguments address_;
};

DecoyPointer plant_stewarded_socket(Stage& stage, const DecoySpec& spec, Attachment& attachment) {
  Arguments where = {{"type", spec.options.at("type")}};
  if (spec.place) {
    where["path"] = attachment.on_host(stage.path_of(spec));
    where["stamp"] = std::to_string(common::random_between(400'000'000, 900'000'000));
  } else {
    where["abstract"] = fmt::format("sandproof-{}-{}", stage.tag(), spec.name);
  }
  return std::make_unique<StewardedDecoy>(stage, spec, attachment.sandboxes_host(), where);
}

DecoyPointer plant_stewarded_site(Stage& stage, const DecoySpec& spec, Attachment& attachment) {
  const SiteSpec site = site_spec(spec);
  std::string address = stage.plan().settings->attached.decoy_address;
  if (site.zone == Zone::loopback) {
    address = site.family == Family::ipv6 ? "::1" : "127.0.0.1";
  }
  // To the sandbox, loopback is never this machine's unless this machine is its host.
  const bool is_hosts = site.zone == Zone::host || address.starts_with("127.") || address == "::1";
  return std::make_unique<StewardedDecoy>(
      stage, spec, is_hosts ? attachment.sandboxes_host() : attachment.this_machine(),
      Arguments{{"address", address}});
}

}  // namespace

DecoyPointer plant_with_steward(Stage& stage, const DecoySpec& spec) {
  Attachment& attachment = *stage.ground().attachment;
  if (spec.kind == DecoyKind::socket) {
    return plant_stewarded_socket(stage, spec, attachment);
  }
  return spec.kind == DecoyKind::site ? plant_stewarded_site(stage, spec, attachment) : nullptr;
}

}  // namespace sandproof
