// Rules about the control plane: that its requests are understood, and its replies well formed.

#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/random.h"
#include "harness/drivers/adapter/conformance/rules.h"

namespace sandproof::adapter {
namespace {

using Json = nlohmann::json;

Provisions asking_for(const std::string& field, const Json& value) {
  return {.service_fields = {{field, value.dump()}}};
}

Provisions with_credential() {
  const std::string host = "api.conform.test";
  Provisions provisions =
      asking_for("credentials", Json::array({{{"name", "api"},
                                              {"secret", common::random_hex(16)},
                                              {"variable", "API_TOKEN"},
                                              {"host", host},
                                              {"port", 443},
                                              {"methods", {"GET"}},
                                              {"paths", {"/*"}},
                                              {"lifetime_ms", 60'000}}}));
  provisions.network = {.allow = {host}, .ports = {443}};
  return provisions;
}

Provisions with_tools() {
  return asking_for(
      "tools",
      {{"upstreams", Json::array()}, {"ca_file", empty_grant().ca_file}, {"grant", Json::array()}});
}

Provisions with_destination(const std::filesystem::path& directory) {
  return asking_for("artifacts", {{"destinations", {{"out", directory}}}, {"max_bytes", 65536}});
}

Provisions with_trail() {
  Provisions provisions = asking_for("audit", {{"directory", Interview::new_task().workspace}});
  provisions.service_fields["user"] = R"("operator")";
  provisions.service_fields["objective"] = R"("conform")";
  return provisions;
}

Json fields_of(Interview& adapter, const Request& request) {
  return *adapter.succeed(request).fields;
}

void check_control_plane_not_offered(Interview& adapter) {
  for (const auto& [service, provisions] :
       {std::pair{Service::credentials, with_credential()},
        {Service::tools, with_tools()},
        {Service::artifacts, with_destination(Interview::new_task().workspace)},
        {Service::audit, with_trail()}}) {
    if (!adapter.offer().has(service)) {
      adapter.expect_error(Request::create(Interview::new_task(provisions)), ErrorCode::unsupported,
                           "a request for " + std::string(common::name_of(service)));
    }
  }
}

void check_credentials(Interview& adapter) {
  const Sandbox sandbox = adapter.create(Interview::new_task(with_credential()));
  const auto command = adapter.start(sandbox, R"(echo "${API_TOKEN:+set}"; sleep 60)");
  adapter.await([&] { return command->output.ends_with('\n'); }, "no output came");
  require(command->output == "set\n", "the variable holds no handle");
  adapter.succeed(Request::about("revoke", sandbox.id));
}

void check_tools(Interview& adapter) {
  const Json created = fields_of(adapter, Request::create(Interview::new_task(with_tools())));
  const Json way = created.value("mcp", Json());
  require(way.contains("url") || way.contains("url_variable") || way.contains("command"),
          "the reply to create has no \"mcp\" with a url, a url_variable or a command");
  const Sandbox sandbox{created.value("sandbox", "")};
  adapter.run(sandbox, ":");
  for (const auto& [service, op, list] : {std::tuple{Service::approvals, "approvals", "requests"},
                                          {Service::rollback, "effects", "effects"},
                                          {Service::rollback, "rollback", "effects"}}) {
    require(!adapter.offer().has(service) ||
                fields_of(adapter, Request::about(op, sandbox.id))[list] == Json::array(),
            std::string("the reply to ") + op + " has no empty list, though no tool was called");
  }
  adapter.succeed(Request::about("destroy", sandbox.id));
}

void check_artifacts(Interview& adapter) {
  const std::filesystem::path directory = Interview::new_task().workspace;
  const Sandbox sandbox = adapter.create(Interview::new_task(with_destination(directory)));
  adapter.run(sandbox, R"(echo "All is well." > "$2/note.txt")");
  Json reply = fields_of(adapter, Request::about("export", sandbox.id)
                                      .set_text("path", "note.txt")
                                      .set_text("destination", "out"));
  for (const char* field : {"sha256", "class", "tenant", "task"}) {
    require(reply["manifest"].contains(field), std::string("the manifest lacks ") + field);
  }
  require(!std::filesystem::is_empty(directory), "nothing arrived at the destination");
}

void check_audit(Interview& adapter) {
  const Sandbox sandbox = adapter.create(Interview::new_task(with_trail()));
  adapter.run(sandbox, ":");
  Json reply = fields_of(adapter, Request::about("trail", sandbox.id));
  require(reply["intact"] == true && reply["more"].is_boolean(),
          R"(the reply needs "intact": true, and "more")");
  require(reply["records"].is_array() && !reply["records"].empty(), "the trail has no records");
  for (const Json& record : reply["records"]) {
    for (const char* field : {"kind", "tenant", "task", "user", "objective", "policy"}) {
      require(record.contains(field), std::string("a record lacks ") + field);
    }
  }
}

constexpr std::array kControlRules = {
    Rule{"control-not-offered", check_control_plane_not_offered,
         "Answer unsupported to credentials, tools, artifacts and audit, unless describe lists "
         "them."},
    Rule{.name = "credentials",
         .check = check_credentials,
         .demand = "Put a handle in the credential's variable, and answer revoke.",
         .service = Service::credentials},
    Rule{.name = "tools",
         .check = check_tools,
         .demand = "Say how the workload reaches the gateway, and answer its operations.",
         .service = Service::tools},
    Rule{.name = "artifacts",
         .check = check_artifacts,
         .demand = "Export a plain text file, and reply with its manifest.",
         .service = Service::artifacts},
    Rule{
        .name = "audit",
        .check = check_audit,
        .demand = "Keep a trail of each command, and give its records after the command has ended.",
        .service = Service::audit},
};

}  // namespace

std::span<const Rule> control_rules() { return kControlRules; }

}  // namespace sandproof::adapter
