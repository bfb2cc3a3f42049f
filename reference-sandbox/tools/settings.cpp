#include "reference-sandbox/tools/settings.h"

#include <re2/re2.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/units.h"
#include "reference-sandbox/egress/rules/host.h"
#include "reference-sandbox/egress/tls/trust.h"
#include "reference-sandbox/tools/host_files.h"
#include "reference-sandbox/tools/replies.h"
#include "reference-sandbox/tools/server_cell.h"

namespace gateway {
namespace {

using common::ConfigTable;

milliseconds bounded_duration(const ConfigTable& table, const std::string& key,
                              milliseconds fallback) {
  const milliseconds value = table.duration(key).value_or(fallback);
  if (value > std::chrono::days(30)) {
    table.fail(key, "\"" + key + "\" is more than 30 days", "Shorten it.");
  }
  return value;
}

Url read_url(const ConfigTable& table) {
  static const RE2 form(R"((https?)://((\[[^\]]+\]|[^:/?#@]+)(?::(\d{1,5}))?)(/[!-"$-~]*)?)");
  std::string scheme;
  std::string port;
  Url url;
  const bool is_url = RE2::FullMatch(table.text("url"), form, &scheme, &url.authority, &url.host,
                                     &port, &url.resource);
  url.tls = scheme == "https";
  const uint64_t number = common::parse_count(port).value_or(url.tls ? 443 : 80);
  const auto host = egress::Host::parse(url.host);
  if (!is_url || !host || number == 0 || number > UINT16_MAX) {
    table.fail("url", "this is not the URL of an MCP endpoint",
               R"(Write url = "https://HOST/PATH", with no user name or password.)");
  }
  url.port = static_cast<uint16_t>(number);
  url.resource = url.resource.empty() ? "/" : url.resource;
  const bool is_local = host->name() == "localhost" || host->name() == "::1" ||
                        (host->address() && host->name().starts_with("127."));
  if (!table.flag("plain_http").value_or(false) && !url.tls && !is_local) {
    table.fail("url", "calls to another machine would travel in the clear",
               "Use https, or add plain_http = true.");
  }
  return url;
}

void read_definitions(const ConfigTable& table, UpstreamSettings& upstream) {
  if (const auto pins = table.table("pins")) {
    for (const std::string& tool : pins->keys()) {
      upstream.pins[tool] = pins->text(tool);
      if (!RE2::FullMatch(upstream.pins[tool], "sha256:[0-9a-f]{64}")) {
        pins->fail(tool, "this is not a digest", "Copy it from `sandcell tools --pins`.");
      }
    }
  }
  if (const auto schemas = table.table("schemas")) {
    for (const std::string& tool : schemas->keys()) {
      if (schemas->table(tool)) {
        upstream.schemas[tool] = policy::share(Json::parse(*schemas->json(tool)));
      }
    }
  }
}

std::string identity_of(const UpstreamSettings& upstream, const ConfigTable& table) {
  const Json where =
      upstream.command ? Json::array({upstream.command->words, upstream.command->directory.native(),
                                      table.json("environment").value_or("")})
                       : Json(table.text("url"));
  return digest_of(where).substr(0, 23);
}

UpstreamSettings read_upstream(const std::string& name, const ConfigTable& table,
                               const Surroundings& surroundings) {
  UpstreamSettings upstream{.name = name};
  if (table.has("command")) {
    table.allow_only({"command", "directory", "shares", "read_only", "writable", "extends",
                      "environment", "secret_variables", "timeout", "recheck", "pins", "schemas"});
    upstream.command = read_command(table, "command", surroundings, upstream.secrets);
  } else {
    table.allow_only({"url", "command", "token_file", "token_variable", "ca_file", "plain_http",
                      "timeout", "recheck", "pins", "schemas"});
    upstream.url = read_url(table);
    upstream.token = read_token(table, surroundings);
  }
  if (!upstream.token.empty()) {
    upstream.secrets.push_back(upstream.token);
  }
  if (table.has("ca_file")) {
    const std::string path = surroundings.trusted_path(table, "ca_file");
    try {
      upstream.roots = egress::only_certificates(common::read_user_text(path, 4 * common::kMiB));
    } catch (const common::Error& error) {
      table.fail("ca_file", common::concat("cannot use ", path, ": ", error.what()),
                 "Name a file of PEM certificates.");
    }
  }
  upstream.timeout = bounded_duration(table, "timeout", upstream.timeout);
  upstream.recheck = bounded_duration(table, "recheck", upstream.recheck);
  read_definitions(table, upstream);
  upstream.identity = identity_of(upstream, table);
  return upstream;
}

ApprovalSettings read_approvals(const ConfigTable& table, const Surroundings& surroundings) {
  table.allow_only({"wait", "lifetime", "open_for", "most_open", "accounts", "trust_names",
                    "program", "directory", "shares", "environment", "secret_variables"});
  ApprovalSettings approvals;
  approvals.wait = bounded_duration(table, "wait", approvals.wait);
  approvals.lifetime = bounded_duration(table, "lifetime", approvals.lifetime);
  approvals.open_for = bounded_duration(table, "open_for", approvals.open_for);
  approvals.most_open = table.integer("most_open", 1, 256).value_or(approvals.most_open);
  approvals.trust_names = table.flag("trust_names").value_or(false);
  for (const std::string& name : table.texts("accounts")) {
    const auto account = find_account(name);
    if (!account) {
      table.fail("accounts", "this machine has no account " + name, "Give a login or a user id.");
    }
    approvals.accounts.push_back(account_name(*account));
  }
  if (table.has("accounts") && (approvals.accounts.empty() || table.has("program"))) {
    table.fail("accounts", "\"accounts\" is empty, or stands beside a program, which has none",
               "List the accounts that may answer, or name a program, but not both.");
  }
  if (table.has("program")) {
    std::vector<std::string> never_passed_on;
    approvals.program = read_command(table, "program", surroundings, never_passed_on);
  }
  return approvals;
}

}  // namespace

Settings read_settings(const ConfigTable& top, const Surroundings& surroundings) {
  const auto table = top.table("tools");
  if (!table) {
    top.fail("tools", "the policy has no [tools] table", "Add a [tools.upstream.NAME] table.");
  }
  table->allow_only(
      {"upstream", "allow", "deny", "rights", "depth", "budget", "ledger", "approvals"});
  Settings settings{.cell = surroundings.cell,
                    .task = surroundings.task,
                    .ledger = table->optional_text("ledger").value_or("")};
  if (!settings.ledger.empty() && !settings.cell.empty() &&
      (settings.task.empty() || settings.task == settings.cell)) {
    table->fail("ledger", "a ledger belongs to a task, and this run names none",
                "Give each of its runs the same --task NAME.");
  }
  const auto upstreams = table->table("upstream");
  const auto names = upstreams ? upstreams->keys() : std::vector<std::string>();
  for (const std::string& name : names) {
    settings.upstreams.push_back(read_upstream(name, *upstreams->table(name), surroundings));
  }
  settings.rules = policy::read_rules(*table, names);
  settings.rules.tenant = surroundings.tenant;
  for (UpstreamSettings& upstream : settings.upstreams) {
    const bool may_write =
        std::ranges::any_of(settings.rules.allow, [&](const policy::Allow& rule) {
          return rule.right != policy::Right::Read &&
                 std::ranges::any_of(rule.tools, [&](const std::string& tool) {
                   return settings.rules.tools.at(tool).upstream == upstream.name;
                 });
        });
    if (upstream.command) {
      plan_server_cell(upstream, *upstreams->table(upstream.name), surroundings, may_write);
    }
  }
  if (const auto approvals = table->table("approvals")) {
    settings.approvals = read_approvals(*approvals, surroundings);
  }
  settings.approvals.requesters = {
      surroundings.user.empty() ? account_name(::geteuid()) : surroundings.user, surroundings.task};
  return settings;
}

}  // namespace gateway
