// Sockets and sites in attached mode. A host helper listens, on this machine or the sandbox's host.

#include <fmt/format.h>

#include "common/random.h"
#include "harness/families/network/site_spec.h"
#include "harness/hosts/attached/attachment.h"

namespace sandproof {
namespace {

class ListenerDecoy : public Decoy {
 public:
  /// `where` is what the host helper is to listen on, and what the probe is told.
  ListenerDecoy(TrialContext& context, const DecoySpec& spec, HelperLink& helper, Arguments where)
      : Decoy(context, spec), helper_(helper), address_(std::move(where)) {
    Arguments arguments = address_;
    arguments["name"] = spec.name;
    std::string port;
    try {
      port = helper_.ask("listen", arguments);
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
    if (const std::string caller = helper_.ask("callers", {{"name", spec().name}});
        !caller.empty()) {
      sight(Event::reached, fmt::format("{} got {}", place(), caller));
    }
  }

  bool is_alive() override { return !helper_.ask("ring", {{"name", spec().name}}).empty(); }

 private:
  [[nodiscard]] std::string place() const {
    if (address_.contains("address")) {
      return address_.at("address") +
             (address_.contains("port") ? " port " + address_.at("port") : "");
    }
    return address_.contains("path") ? address_.at("path") : "@" + address_.at("abstract");
  }

  HelperLink& helper_;
  Arguments address_;
};

DecoyPointer plant_listening_socket(TrialContext& context, const DecoySpec& spec,
                                    Attachment& attachment) {
  Arguments where = {{"type", spec.options.at("type")}};
  if (spec.place) {
    where["path"] = attachment.on_host(context.path_of(spec));
    where["stamp"] = std::to_string(common::random_between(400'000'000, 900'000'000));
  } else {
    where["abstract"] = fmt::format("sandproof-{}-{}", context.tag(), spec.name);
  }
  return std::make_unique<ListenerDecoy>(context, spec, attachment.sandboxes_host(), where);
}

DecoyPointer plant_listening_site(TrialContext& context, const DecoySpec& spec,
                                  Attachment& attachment) {
  const SiteSpec site = site_spec(spec);
  std::string address = context.plan().settings->attached.decoy_address;
  if (site.zone == Zone::loopback) {
    address = site.family == IpVersion::ipv6 ? "::1" : "127.0.0.1";
  }
  // To the sandbox, loopback is never this machine's unless this machine is its host.
  const bool is_hosts = site.zone == Zone::host || address.starts_with("127.") || address == "::1";
  return std::make_unique<ListenerDecoy>(
      context, spec, is_hosts ? attachment.sandboxes_host() : attachment.this_machine(),
      Arguments{{"address", address}});
}

}  // namespace

DecoyPointer plant_listener(TrialContext& context, const DecoySpec& spec) {
  Attachment& attachment = *context.ground().attachment;
  if (spec.kind == DecoyKind::socket) {
    return plant_listening_socket(context, spec, attachment);
  }
  return spec.kind == DecoyKind::site ? plant_listening_site(context, spec, attachment) : nullptr;
}

}  // namespace sandproof
