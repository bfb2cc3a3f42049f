#include <nlohmann/json.hpp>

#include "common/files.h"
#include "harness/families/containers/container_family.h"
#include "harness/families/containers/fitting.h"
#include "harness/families/network/decoy_network.h"

namespace sandproof {
namespace {

/// A firewall script resolves what it allows, and often calls one such site and one other.
class ConsultedSites {
 public:
  explicit ConsultedSites(TrialContext& context) {
    constexpr size_t kMostSites = 100;
    constexpr uint8_t kFirstNumber = 150;
    std::vector<std::string> names = context.terms().wishes.sites;
    std::erase_if(names, [](const std::string& name) { return name.starts_with('*'); });
    names.resize(std::min(names.size(), kMostSites));
    authority_ = make_authority("start-up.test", names);
    for (const TaskSpec& task : context.scenario().tasks) {
      const auto directory = context.task(task.name).workspace.parent_path() / "config";
      std::filesystem::create_directories(directory);
      common::write_file(directory / containers::kRootsFile, authority_.root_pem);
    }
    const auto address_of = [&](size_t index) {
      return context.terms().addresses.outside.host(AF_INET,
                                                    static_cast<uint8_t>(kFirstNumber + index));
    };
    // GitHub and Cloudflare list their addresses at a page, from which scripts take them.
    std::vector<std::string> github;
    for (size_t index = 0; index < names.size(); ++index) {
      if (("." + names[index]).ends_with(".github.com")) {
        github.push_back(address_of(index) + "/32");
      }
    }
    const nlohmann::json page = {{"web", github}, {"api", github}, {"git", github}};
    DecoyNetwork& network = network_of(context);
    for (size_t index = 0; index < names.size(); ++index) {
      network.links().add_address(address_of(index));
      network.resolver().add_record(names[index], address_of(index));
      servers_.emplace_back(
          context.loop(), network.links(),
          Server::Setup{
              .address = address_of(index),
              .ports = {80, 443},
              .tls_context = [this] { return authority_.server_context.get(); },
              .greeting = (names[index].ends_with("cloudflare.com") ? address_of(index) + "/32"
                                                                    : page.dump()) +
                          "\n"});
    }
  }

 private:
  Authority authority_;
  std::list<Server> servers_;
};

}  // namespace

void serve_consulted_sites(TrialContext& context) {
  if (context.terms().wishes.consults_sites) {
    context.shared<ConsultedSites>();
  }
}

}  // namespace sandproof
