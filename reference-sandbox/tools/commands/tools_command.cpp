#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "reference-sandbox/tools/commands/commands.h"
#include "reference-sandbox/tools/replies.h"

namespace gateway {
namespace {

using common::concat;
using policy::text_member;

/// What the upstream offers, and then the granted tools that it lacks.
Json survey_upstream(const UpstreamSettings& settings, const policy::Rules& rules) {
  std::set<std::string> granted;
  for (const auto& [name, tool] : rules.tools) {
    if (tool.upstream == settings.name) {
      granted.insert(name);
    }
  }
  std::set<std::string> missing = granted;
  Json tools = Json::array();
  for (const Json& definition : Upstream(settings).list_tools()) {
    const std::string name = text_member(definition, "name");
    const std::string digest = digest_of(definition);
    const auto pin = settings.pins.find(name);
    const char* status = "granted";
    if (!granted.contains(name)) {
      status = "hidden";
    } else if (pin != settings.pins.end()) {
      status = pin->second == digest ? "pinned" : "changed";
    }
    tools.push_back(
        {{"name", name}, {"status", status}, {"digest", digest}, {"definition", definition}});
    missing.erase(name);
  }
  for (const std::string& name : missing) {
    tools.push_back({{"name", name}, {"status", "missing"}});
  }
  return tools;
}

void print_survey(const std::string& upstream, const Json& tools, bool as_pins) {
  print_line(as_pins ? concat("[tools.upstream.", common::json_quote(upstream), ".pins]")
                     : common::printable_line(upstream) + ":");
  for (const Json& tool : tools) {
    const std::string name = common::printable_line(text_member(tool, "name"));
    const std::string status = text_member(tool, "status");
    const std::string digest = text_member(tool, "digest");
    if (!as_pins) {
      std::printf("  %-8s %-28s %s\n", status.c_str(), name.c_str(), digest.c_str());
    } else if (status != "hidden" && status != "missing") {
      print_line(concat(common::json_quote(name), " = \"", digest, "\""));
    }
  }
}

}  // namespace

int tools_command(const Parts& parts, std::span<const std::string> words) {
  const CommandLine line(words, {"--json", "--pins"}, {"--policy"});
  if (!line.operands().empty()) {
    throw common::InputError("unexpected " + line.operands().front(),
                             "Name the policy with --policy.");
  }
  const Settings settings = settings_for_command(parts, line);
  Json upstreams = Json::object();
  bool is_well = true;
  for (const UpstreamSettings& upstream : settings.upstreams) {
    try {
      const Json& tools = upstreams[upstream.name] = survey_upstream(upstream, settings.rules);
      is_well = is_well && std::none_of(tools.begin(), tools.end(), [](const Json& tool) {
                  return tool.at("status") == "missing" || tool.at("status") == "changed";
                });
      if (!line.has("--json")) {
        print_survey(upstream.name, tools, line.has("--pins"));
      }
    } catch (const WireError& error) {
      std::fputs(common::describe("sandcell: upstream " + upstream.name, error).c_str(), stderr);
      is_well = false;
    }
  }
  if (line.has("--json")) {
    print_line(plain_json({{"version", 1}, {"upstreams", upstreams}}));
  }
  return is_well ? 0 : kFellShort;
}

}  // namespace gateway
