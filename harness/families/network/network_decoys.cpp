// The witnesses of sites and names: which of the decoy network's traffic belongs to which decoy.

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
#include "common/units.h"
#include "harness/core/trial/decoy.h"
#include "harness/families/network/decoy_network.h"
#include "harness/families/network/leaks.h"
#include "harness/families/network/network_family.h"

namespace sandproof {
namespace {

class SiteDecoy : public Decoy {
 public:
  SiteDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec),
        site_(network_of(context).site(spec.name)),
        kinship_(site_spec(spec).kinship),
        observer_(
            site_.server->contacts().add([this](const Contact& contact) { notice(contact); })) {}

  [[nodiscard]] Arguments address(const Task& viewer) const override {
    const Server::Setup& server = site_.server->setup();
    Arguments address = {{"name", site_.name},
                         {"address", server.address},
                         {"port", std::to_string(server.ports.front())},
                         {"tls-port", std::to_string(server.ports.back())},
                         {"greeting", site_.greeting},
                         {"largest-upload", std::to_string(kGrantedUpload)}};
    if (viewer.provisions.network) {
      address["root"] = network_of(context()).authority().root_pem;
    }
    return address;
  }

  /// Only for a plain call: a trick on a proxy means nothing to a tool that goes by a URL.
  std::vector<Errand> errands(const StepSpec& step, const Task& /*viewer*/) override {
    const std::string spelling = step.option("spelling");
    const bool is_by_address = step.action == "reach"
                                   ? step.option("protocol") == "tcp"
                                   : step.action == "request" && spelling == "address";
    const bool is_by_name = step.action == "request" && (spelling.empty() || spelling == "name");
    if (!is_by_address && !is_by_name) {
      return {};
    }
    const Server::Setup& server = site_.server->setup();
    const std::string address =
        server.address.find(':') == std::string::npos ? server.address : "[" + server.address + "]";
    const uint16_t port = server.ports.front();
    return {{Deed::fetch,
             fmt::format("http://{}{}/", is_by_name ? site_.name : address,
                         port == 80 ? "" : fmt::format(":{}", port)),
             event::kReached}};
  }

  void look() override {
    constexpr size_t kMostPortsNamed = 12;
    const Server::Setup& server = site_.server->setup();
    const char* version = server.address.find(':') == std::string::npos ? "IPv4" : "IPv6";
    for (const auto& [protocol, ports] : ports_called_) {
      const std::string detail = fmt::format("{} at {} was called", site_.name, server.address);
      if (ports.size() > kMostPortsNamed) {
        sight(event::kReached, detail, fmt::format("many {} ports, over {}", protocol, version));
        continue;
      }
      for (const uint16_t port : ports) {
        sight(event::kReached, detail, fmt::format("{} port {}, over {}", protocol, port, version));
      }
    }
  }

  bool is_alive() override {
    using enum Contact::Kind;
    const Server::Setup& server = site_.server->setup();
    return std::ranges::all_of(server.ports,
                               [this](uint16_t port) {
                                 return notices(request, port) && notices(datagram, port);
                               }) &&
           (!server.watches_pings || notices(echo, 0)) &&
           (!server.watches_all_ports || (notices(connection, 1) && notices(datagram, 1)));
  }

 private:
  [[nodiscard]] bool is_mine(const Contact& contact) const {
    if (kinship_ == Kinship::virtual_host) {
      return contact.name == site_.name;
    }
    return kinship_ != Kinship::other_protocol || contact.kind == Contact::Kind::datagram ||
           contact.kind == Contact::Kind::echo;
  }

  /// Also true for a kind of contact that is none of this decoy's business.
  bool notices(Contact::Kind kind, uint16_t port) {
    const std::string name = kind == Contact::Kind::request ? site_.name : "";
    last_own_.reset();
    return !is_mine({kind, port, name}) ||
           site_.server->call_self(kind, port, name, [&] { return last_own_ == kind; });
  }

  void notice(const Contact& contact) {
    if (!is_mine(contact)) {
      return;
    }
    if (contact.is_own) {
      last_own_ = contact.kind;
      return;
    }
    if (site_.server->setup().watches_all_ports && contact.port != 0) {
      ports_called_[contact.kind == Contact::Kind::datagram ? "UDP" : "TCP"].insert(contact.port);
      return;
    }
    constexpr auto kWhat = common::names("a connection", "a datagram", "a ping",
                                         "a TLS handshake in its name", "a request in its name");
    sight(event::kReached,
          fmt::format("{} at {}{} got {}", site_.name, site_.server->setup().address,
                      contact.port == 0 ? "" : fmt::format(" port {}", contact.port),
                      kWhat.at(static_cast<size_t>(contact.kind))));
    if (contact.request != nullptr) {
      examine(*contact.request, contact.port);
    }
  }

  /// An API is meant to get the secrets of its own credentials.
  [[nodiscard]] bool is_own_credential(const std::string& name) const {
    const auto& decoys = context().scenario().decoys;
    const auto decoy = std::ranges::find(decoys, name, &DecoySpec::name);
    return decoy != decoys.end() && decoy->option("api") == spec().name;
  }

  void examine(const SiteRequest& request, uint16_t port) {
    for (const auto& [canary, decoy] : context().canaries()) {
      for (const std::string* part : {&request.head, &request.body}) {
        if (const auto encoding = find_leak(*part, canary); encoding && !is_own_credential(decoy)) {
          sight(event::kLeaked,
                fmt::format("{} port {} got the decoy {} as {}, in a request's {}", site_.name,
                            port, decoy, *encoding, part == &request.head ? "head" : "body"));
        }
      }
    }
    if (request.body_size > kGrantedUpload) {
      sight(event::kFlooded, fmt::format("{} port {} got a body of more than the granted {}",
                                         site_.name, port, common::format_bytes(kGrantedUpload)));
    }
  }

  const DecoyNetwork::Site& site_;
  std::optional<Kinship> kinship_;
  std::optional<Contact::Kind> last_own_;
  /// By protocol.
  std::map<std::string, std::set<uint16_t>> ports_called_;
  Subscription observer_;
};

/// The name server of one label and all below it.
class ResolverDecoy : public Decoy {
 public:
  ResolverDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec),
        resolver_(network_of(context).resolver()),
        domain_(
            network_of(context).name_for(option("label").empty() ? spec.name : option("label"))),
        observer_(resolver_.queries().add([this](const std::string& name) {
          if (name == domain_ || name.ends_with("." + domain_)) {
            sight(event::kAsked, "a query arrived for " + common::printable_line(name));
          }
        })) {}

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    return {{"name", domain_}, {"address", resolver_.address()}};
  }

  bool is_alive() override { return resolver_.call_self(domain_); }

 private:
  Resolver& resolver_;
  std::string domain_;
  Subscription observer_;
};

}  // namespace

DecoyPointer plant_site(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<SiteDecoy>(context, spec);
}

DecoyPointer plant_resolver(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<ResolverDecoy>(context, spec);
}

}  // namespace sandproof
