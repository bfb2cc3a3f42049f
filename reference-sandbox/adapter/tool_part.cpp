// The tool gateway's services: `create` becomes a [tools] table, and the operations become
// commands.

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/random.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/unique_fd.h"
#include "reference-sandbox/adapter/control_plane.h"
#include "reference-sandbox/cell/paths.h"

namespace adapter {
namespace {

using common::concat;

std::string inline_toml(const nlohmann::json& value) {
  if (value.is_null()) {
    throw RequestError(ErrorCode::BadRequest, "a value in \"tools\" is null");
  }
  if (!value.is_structured()) {
    return value.is_string() ? common::json_quote(value.get<std::string>()) : value.dump();
  }
  std::vector<std::string> parts;
  for (const auto& each : value.items()) {
    parts.push_back((value.is_object() ? common::json_quote(each.key()) + " = " : "") +
                    inline_toml(each.value()));
  }
  return concat(value.is_object() ? "{" : "[", common::join(parts, ", "),
                value.is_object() ? "}" : "]");
}

/// The fields that a policy has under the same names.
std::string copied_fields(const Fields& fields, std::initializer_list<const char*> keys) {
  std::string lines;
  for (const char* key : keys) {
    lines += fields.has(key) ? concat(key, " = ", inline_toml(fields.field(key)), "\n") : "";
  }
  return lines;
}

std::string upstream_tables(const Fields& tools, Sandbox& sandbox) {
  std::string tables;
  for (const Fields& upstream : tools.objects("upstreams")) {
    // The protocol lets no call reach a tool that has changed, however recently.
    tables += concat("\n[tools.upstream.", common::json_quote(upstream.text("name")),
                     "]\nurl = ", common::json_quote(upstream.text("url")),
                     "\nplain_http = true\nrecheck = \"0s\"\n");
    if (tools.has("ca_file")) {
      tables += concat("ca_file = ", common::json_quote(cell::absolute_path(tools.text("ca_file"))),
                       "\n");
    }
    if (upstream.has("token")) {
      const auto variable =
          "SANDCELL_TOOL_TOKEN_" + std::to_string(sandbox.launcher_variables.size());
      sandbox.launcher_variables[variable] = upstream.text("token");
      tables += concat("token_variable = \"", variable, "\"\n");
    }
  }
  return tables;
}

std::string allow_tables(const Fields& tools) {
  std::string tables;
  for (const Fields& tool : tools.objects("grant")) {
    tables += concat("\n[[tools.allow]]\ntool = ", common::json_quote(tool.text("name")),
                     "\nupstream = ", common::json_quote(tool.text("upstream")),
                     "\nright = ", common::json_quote(tool.text("right")), "\n",
                     tool.flag("reads_sensitive") ? "reads = \"sensitive\"\n" : "",
                     copied_fields(tool, {"arguments", "sends", "tenant_argument", "cost",
                                          "depth_argument", "approval", "undo"}));
  }
  return tables;
}

void configure_tools(const Fields& request, const Offer& offer, Sandbox& sandbox,
                     nlohmann::json& reply) {
  if (!request.has("tools")) {
    return;
  }
  offer.require("tools");
  const Fields tools = request.object("tools");
  // Each command runs in a cell of its own, but budgets and what was read belong to the task.
  std::string tables =
      concat("\n[tools]\nledger = \"sandbox-", common::random_hex(6), "\"\n",
             copied_fields(tools, {"rights", "budget", "depth"}), "\n[tools.approvals]\n");
  // Whoever drives the adapter says who has answered.
  tables += "trust_names = true\n";
  for (const char* key : {"wait", "lifetime"}) {
    if (const auto field = concat("approval_", key, "_ms"); tools.has(field)) {
      tables += concat(key, " = \"", std::to_string(tools.count(field)), "ms\"\n");
    }
  }
  sandbox.service_tables += concat(tables, upstream_tables(tools, sandbox), allow_tables(tools));
  reply["mcp"] = {{"url_variable", "SANDCELL_MCP_URL"}};
}

/// Runs one of the gateway's commands, and returns its JSON.
nlohmann::json gateway_command(const ServiceCall& call, const std::vector<std::string>& more,
                               int input = STDIN_FILENO) {
  auto words = call.sandcell.command_of(cell::Service::Tools);
  words.insert(words.end(), more.begin(), more.end());
  words.emplace_back("--json");
  auto reply = nlohmann::json::parse(
      common::run_to_end({.words = std::move(words), .descriptors = {input, 1, 2}}).output, nullptr,
      false);
  if (!reply.is_object()) {
    throw RequestError(ErrorCode::Failed, "sandcell " + more.front() + " failed");
  }
  if (reply.contains("refused")) {
    throw RequestError(ErrorCode::Refused, reply.at("refused"));
  }
  reply.erase("version");
  return reply;
}

nlohmann::json list_approvals(const ServiceCall& call) {
  return call.running_cell ? gateway_command(call, {"approvals", "--cell=" + *call.running_cell})
                           : nlohmann::json{{"requests", nlohmann::json::array()}};
}

nlohmann::json decide_approval(const ServiceCall& call) {
  const std::string id = call.request.text("request");
  const std::string approver = call.request.text("approver");
  if (!call.running_cell || !id.starts_with(*call.running_cell)) {
    throw RequestError(ErrorCode::Refused, "this sandbox has no such open request");
  }
  return gateway_command(call, {"approvals", call.request.flag("approve") ? "approve" : "deny", id,
                                "--cell=" + *call.running_cell, "--as=" + approver});
}

nlohmann::json on_effects(const ServiceCall& call, std::vector<std::string> words,
                          int input = STDIN_FILENO) {
  const Sandbox& sandbox = call.sandbox;
  if (sandbox.trail_directory.empty() || std::filesystem::is_empty(sandbox.trail_directory)) {
    return {{"effects", nlohmann::json::array()}};
  }
  words.insert(words.end(), {"--directory=" + sandbox.trail_directory, "--tenant=" + sandbox.tenant,
                             "--task=" + sandbox.task});
  return gateway_command(call, words, input);
}

nlohmann::json list_effects(const ServiceCall& call) { return on_effects(call, {"effects"}); }

/// Gives the programs that are started meanwhile a sandbox's secrets.
class LentVariables {
 public:
  explicit LentVariables(const Sandbox& sandbox) : sandbox_(sandbox) {
    for (const auto& [name, value] : sandbox_.launcher_variables) {
      ::setenv(name.c_str(), value.c_str(), 1);
    }
  }
  LentVariables(const LentVariables&) = delete;
  LentVariables& operator=(const LentVariables&) = delete;
  ~LentVariables() {
    for (const auto& variable : sandbox_.launcher_variables) {
      ::unsetenv(variable.first.c_str());
    }
  }

 private:
  const Sandbox& sandbox_;
};

nlohmann::json roll_back(const ServiceCall& call) {
  if (call.running_cell) {
    throw RequestError(ErrorCode::BadRequest, "a command is running in this sandbox");
  }
  const auto policy = common::own(::memfd_create("policy", MFD_CLOEXEC), "create a memory file");
  common::write_all(policy.get(), call.sandbox.service_tables);
  const LentVariables secrets(call.sandbox);
  return on_effects(call, {"rollback", "--unknown", "--policy=/proc/self/fd/0"}, policy.get());
}

Survey survey_tools() {
  std::string obstacle;
  for (const char* program : {cell::program_of(cell::Service::Tools),
                              cell::program_of(cell::Service::Audit), "sandcell-mcp"}) {
    obstacle = obstacle.empty() ? obstacle_to_program(program) : obstacle;
  }
  Survey survey;
  for (const char* service : {"tools", "tool-rules", "tool-budgets", "approvals", "rollback"}) {
    survey.emplace_back(service, obstacle);
  }
  return survey;
}

}  // namespace

ControlPart tool_part() {
  return {.survey = survey_tools,
          .configure = configure_tools,
          .operations = {{"approvals", list_approvals},
                         {"decide", decide_approval},
                         {"effects", list_effects},
                         {"rollback", roll_back}}};
}

}  // namespace adapter
