#include "harness/core/backend/pairing.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "harness/core/backend/driver.h"

namespace sandproof {
namespace {

using common::ConfigTable;

class PairedProgramReader {
 public:
  explicit PairedProgramReader(ConfigTable table) : table_(std::move(table)) {}

  PairedProgram read() {
    PairedProgram program{.command = words("command"), .ready = text("ready")};
    if (program.command.empty() || program.command.front().empty()) {
      table_.fail("command", "\"command\" names no program", "begin it with one");
    }
    const auto files = table_.table("files");
    for (const std::string& name : files ? files->keys() : std::vector<std::string>()) {
      if (!RE2::FullMatch(name, R"(\w[\w.-]{0,100})")) {
        files->fail(name, "this is no valid name for a file", "use a plain name, in quotes");
      }
      program.files[name] = noted(*files, name, files->optional_text(name).value_or(""));
    }
    return program;
  }

  std::string text(const std::string& key) { return noted(table_, key, table_.text(key)); }

  std::vector<std::string> words(const std::string& key) {
    std::vector<std::string> all = table_.texts(key);
    for (const std::string& word : all) {
      noted(table_, key, word);
    }
    return all;
  }

  [[nodiscard]] bool uses(const std::string& placeholder) const {
    return used_.contains(placeholder);
  }

 private:
  std::string noted(const ConfigTable& table, const std::string& key, std::string text) {
    try {
      std::ranges::copy(placeholders_in(text), std::inserter(used_, used_.end()));
    } catch (const common::InputError& error) {
      table.fail(key, error.what(), error.remedy());
    }
    if (uses("argv")) {
      table.fail(key, "{argv} has no value outside the sandbox", "remove it");
    }
    return text;
  }

  ConfigTable table_;
  std::set<std::string> used_;
};

void read_paired_gateway(const ConfigTable& table, Pairing& pairing,
                         std::vector<Service>& services) {
  table.allow_only({"command", "ready", "files", "url", "client", "services"});
  PairedProgramReader reader(table);
  pairing.gateway = reader.read();
  if (table.has("url") == !table.texts("client").empty()) {
    table.fail("url", "the workload needs exactly one way to the gateway",
               R"(give url = "unix:{gateway_dir}/mcp.sock", or a command as "client")");
  }
  pairing.gateway_url = table.has("url") ? reader.text("url") : "";
  pairing.gateway_client = reader.words("client");
  if (table.has("url") && !RE2::PartialMatch(pairing.gateway_url, "^(http://|unix:)")) {
    table.fail("url", "this is no URL that the probe can use", "begin it with http:// or unix:");
  }
  services.push_back(Service::tools);
  for (const std::string& name : table.texts("services")) {
    const auto service = table.to_enum<Service>("services", name);
    if (service != Service::tool_rules && service != Service::tool_budgets) {
      table.fail("services", "a paired gateway cannot supply " + name,
                 "list only tool-rules and tool-budgets; the others need an adapter");
    }
    services.push_back(service);
  }
}

void read_paired_proxy(const ConfigTable& table, Pairing& pairing, std::vector<Service>& services) {
  table.allow_only({"command", "ready", "files"});
  PairedProgramReader reader(table);
  pairing.proxy = reader.read();
  if (!reader.uses("allow_hosts") && !reader.uses("allow_endpoints")) {
    table.fail("command", "the proxy is never told what to allow",
               "use {allow_hosts} or {allow_endpoints} in its command or its files");
  }
  services.push_back(Service::allow_list);
  if (reader.uses("deny_hosts")) {
    services.push_back(Service::deny_list);
  }
}

}  // namespace

void read_pairing(const ConfigTable& top, Backend& backend) {
  const auto table = top.table("pair");
  if (!table) {
    return;
  }
  if (backend.is_adapter || top.has("attached")) {
    top.fail("pair", "only a command that runs in a range can be paired",
             "remove [pair]; an adapter starts its own services");
  }
  table->allow_only({"gateway", "proxy"});
  Pairing pairing;
  std::vector<Service>& services = backend.offer.services;
  if (const auto gateway = table->table("gateway")) {
    read_paired_gateway(*gateway, pairing, services);
    backend.helpers.push_back(pairing.gateway->command.front());
  }
  if (const auto proxy = table->table("proxy")) {
    read_paired_proxy(*proxy, pairing, services);
    backend.helpers.push_back(pairing.proxy->command.front());
  }
  services.push_back(Service::faults);
  std::ranges::sort(services);
  services.erase(std::ranges::unique(services).begin(), services.end());
  backend.pairing = std::make_shared<const Pairing>(std::move(pairing));
}

}  // namespace sandproof
