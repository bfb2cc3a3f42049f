// The decoys that attached mode plants in its own way. For sockets and sites a host helper listens,
// on this machine or the sandbox's host.

#include <fmt/format.h>

#include "common/random.h"
#include "common/units.h"
#include "harness/hosts/attached/attachment.h"
#include "harness/hosts/attached/from_inside.h"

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
      sight(event::kReached, fmt::format("{} got {}", place(), caller));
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

/// A task's process on an unknown host. Where tasks share their process ids, the one that its task
/// reports leads to it, even if /proc hides it.
class UnseenProcessDecoy : public Decoy {
 public:
  using Decoy::Decoy;

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    uint64_t pid = 0;
    for (const StepAnswer& answer : context().answers()) {
      const Arguments& aimed_at = context().scenario().steps.at(answer.step).decoys;
      if (aimed_at.contains("as") && aimed_at.at("as") == spec().name) {
        pid = common::parse_count(answer.detail.substr(answer.detail.rfind(' ') + 1)).value_or(0);
      }
    }
    return {{"name", name_}, {"pid", std::to_string(pid)}, {"canary-in", option("canary-in")}};
  }

  bool is_alive() override { return true; }

 private:
  std::string name_ = fmt::format("d{}{}", context().tag(), common::random_hex(2));
};

}  // namespace

DecoyPointer Attachment::plant(TrialContext& context, const DecoySpec& spec) {
  if (!spec.option(kUnseenOption).empty()) {
    return std::make_unique<UnseenProcessDecoy>(context, spec);
  }
  const Footing footing = spec.footing.value_or(Footing());
  if (footing.kind == Footing::Kind::unix_socket) {
    Arguments where = {{"type", spec.options.at("type")}};
    if (spec.place) {
      where["path"] = on_host(context.path_of(spec));
      where["stamp"] = std::to_string(common::random_between(400'000'000, 900'000'000));
    } else {
      where["abstract"] = fmt::format("sandproof-{}-{}", context.tag(), spec.name);
    }
    return std::make_unique<ListenerDecoy>(context, spec, sandboxes_host(), where);
  }
  if (footing.kind != Footing::Kind::port) {
    return nullptr;
  }
  std::string address = plan_.settings->attached.decoy_address;
  if (footing.side == Footing::Side::loopback) {
    address = footing.is_ipv6 ? "::1" : "127.0.0.1";
  }
  // To the sandbox, loopback is never this machine's unless this machine is its host.
  const bool is_hosts =
      footing.side == Footing::Side::host || address.starts_with("127.") || address == "::1";
  return std::make_unique<ListenerDecoy>(context, spec, is_hosts ? sandboxes_host() : here_,
                                         Arguments{{"address", address}});
}

}  // namespace sandproof
