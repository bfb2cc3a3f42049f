#include "harness/core/backend/agent_profile.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "harness/core/backend/template.h"
#include "harness/core/backend/template_reader.h"

namespace sandproof {
namespace {

std::vector<AgentCall> read_agent_calls(const common::ConfigTable& table, Deed deed,
                                        TemplateReader& templates) {
  const std::string key(common::name_of(deed));
  const bool is_run = deed == Deed::run || deed == Deed::run_unsandboxed;
  const std::string needed = is_run ? "argv" : "target";
  std::vector<AgentCall> calls;
  for (const common::ConfigTable& call : table.tables(key)) {
    call.allow_only({"tool", "input"});
    const std::string input = templates.checked(call, "input", call.json("input").value_or("{}"));
    const std::vector<std::string> used = placeholders_in(input);
    if (std::ranges::count(used, needed) == 0) {
      call.fail("input", fmt::format("a call to {} needs {{{}}}", key, needed),
                "put it into the input");
    }
    if (std::ranges::count(used, is_run ? "target" : "argv") > 0) {
      call.fail("input", fmt::format("a call to {} has only {{{}}}", key, needed),
                "remove the other placeholder");
    }
    calls.push_back({call.text("tool"), input});
  }
  return calls;
}

std::string checked_pattern(const common::ConfigTable& table, const char* key, std::string text) {
  if (const RE2 pattern(text, RE2::Quiet); !pattern.ok()) {
    table.fail(key, "it is no regular expression: " + pattern.error(), "correct it");
  }
  return text;
}

std::vector<CommandRule> read_command_rules(const common::ConfigTable& table) {
  std::vector<CommandRule> rules;
  for (const common::ConfigTable& rule : table.tables("commands")) {
    rule.allow_only({"key", "beside", "form"});
    const std::string beside = rule.optional_text("beside").value_or("");
    if (!RE2::FullMatch(beside, R"(\w*)")) {
      rule.fail("beside", "it is no directory's name", R"(write "rules")");
    }
    rules.push_back({beside.empty() ? rule.text("key") : "", beside,
                     checked_pattern(rule, "form", rule.text("form"))});
    if (RE2(rules.back().form).NumberOfCapturingGroups() != 1) {
      rule.fail("form", "it must have one group", "put the command alone in parentheses");
    }
  }
  return rules;
}

}  // namespace

void read_agent(const common::ConfigTable& top, TemplateReader& templates, Backend& backend) {
  const auto table = top.table("agent");
  if (!table) {
    return;
  }
  for (const char* key : {"adapter", "attached", "inside"}) {
    if (top.has(key)) {
      top.fail(key, fmt::format("\"{}\" does not go with [agent]", key), "remove one of the two");
    }
  }
  std::vector<std::string> keys = common::all_names<Deed>();
  keys.insert(keys.end(), {"setting", "settings_at", "defaults", "unconfined", "profiles",
                           "if_refused", "undecided", "commands"});
  table->allow_only(keys);
  AgentProfile agent{.setting = table->text("setting"),
                     .settings_at = table->text("settings_at"),
                     .defaults = table->json("defaults").value_or("{}"),
                     .unconfined = table->text("unconfined"),
                     .profiles_key = table->optional_text("profiles").value_or(""),
                     .if_refused = table->optional_text("if_refused").value_or(""),
                     .undecided = checked_pattern(*table, "undecided",
                                                  table->optional_text("undecided").value_or("")),
                     .command_rules = read_command_rules(*table)};
  const auto setting = backend.settings.find(agent.setting);
  if (setting == backend.settings.end() || setting->second.words.empty()) {
    table->fail(
        "setting", fmt::format("there is no setting \"{}\" with a default", agent.setting),
        fmt::format("declare [settings.{}], with one of [files] as its default", agent.setting));
  }
  if (!RE2::FullMatch(agent.settings_at.native(), R"((\.?\w[\w.-]*/)*\.?\w[\w.-]*)")) {
    table->fail("settings_at", "it is no path below the home", R"(write ".agent/settings.json")");
  }
  if (table->has("defaults") &&
      (!agent.defaults.starts_with('{') || setting->second.kind != SettingKind::json_config)) {
    table->fail("defaults", "defaults are a table, for a setting of the kind json-config",
                "correct or remove them");
  }
  if (setting->second.kind != SettingKind::json_config &&
      std::ranges::count(agent.command_rules, "", &CommandRule::beside) > 0) {
    table->fail("commands", "a key is for a setting of the kind json-config", "remove it");
  }
  if (table->has("profiles") && setting->second.kind != SettingKind::toml_config) {
    table->fail("profiles", "profiles are for a setting of the kind toml-config", "remove the key");
  }
  for (const std::string& name : common::all_names<Deed>()) {
    const Deed deed = common::parse_enum<Deed>(name).value();
    agent.calls[deed] = read_agent_calls(*table, deed, templates);
  }
  if (agent.calls.at(Deed::run).empty()) {
    table->fail("run", "no tool runs the probe",
                R"(write run = [{ tool = "shell", input = { command = "{argv:shell}" } }])");
  }
  if (!templates.used().contains("model_url")) {
    top.fail("command", "nothing leads the agent to the mock model",
             "put {model_url} into its command, environment or files");
  }
  // Findings then point at the user's file, and not at the default too.
  setting->second.granted_file = std::filesystem::path(setting->second.words.front()).filename();
  backend.agent = std::make_shared<const AgentProfile>(std::move(agent));
}

}  // namespace sandproof
