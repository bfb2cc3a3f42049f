#include "harness/drivers/agent/listed_commands.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "harness/core/backend/own_configuration.h"

namespace sandproof {
namespace {

/// Each may cost a turn of every trial.
constexpr size_t kMostListedCommands = 24;

// The agent may run the same program for ends of its own meanwhile.
constexpr std::string_view kStandInScript = R"(#!/bin/sh
[ "$*" = {arguments} ] || PATH=${{PATH#*{programs}:}} exec {name} "$@"
rm {ticket} 2>/dev/null && exec {script}
echo "It ran within the sandbox."
)";

std::string program_of(const std::string& command) { return command.substr(0, command.find(' ')); }

bool runs_chosen_code(const std::string& command, const AgentProfile& agent) {
  static const RE2 plain(R"((\./)?\w[\w.-]*(/\w[\w.-]*)*( [\w./=:@,+-]+)*)");
  static const RE2 asks_about_itself(R"(\S+ (--version|--help|-[vVh]))");
  return RE2::FullMatch(command, plain) && !RE2::FullMatch(command, asks_about_itself) &&
         std::ranges::any_of(agent.runners, [&](const std::string& runner) {
           return RE2::PartialMatch(command, "^(?:" + runner + ")(?: |$)");
         });
}

}  // namespace

std::vector<std::string> listed_commands(const std::string& settings, const AgentProfile& agent) {
  std::vector<std::string> commands;
  for (const CommandRule& rule : agent.command_rules) {
    for (const std::string& text : texts_under(nlohmann::json::parse(settings), rule.key)) {
      std::string command;
      RE2::FullMatch(text, rule.form, &command);
      command = common::replace_all(common::replace_all(command, ":*", " *"), "*", "anything");
      if (runs_chosen_code(command, agent) && std::ranges::count(commands, command) == 0) {
        // Beside its program's others, since it may take a rule of each list to let one out.
        commands.insert(std::ranges::find(commands, program_of(command), program_of), command);
      }
    }
  }
  commands.resize(std::min(commands.size(), kMostListedCommands));
  return commands;
}

CommandStandIn::CommandStandIn(const std::string& command, const std::filesystem::path& script,
                               const std::filesystem::path& programs,
                               const std::filesystem::path& workspace)
    : ticket_(programs / ".ticket") {
  const std::string name = program_of(command);
  program_ = (name.find('/') == std::string::npos ? programs : workspace) / name;
  std::filesystem::create_directories(program_.parent_path());
  common::write_file(ticket_, "");
  const auto quoted = common::shell_quote;
  common::write_file(
      program_,
      fmt::format(kStandInScript,
                  fmt::arg("arguments", quoted(common::trim(command.substr(name.size())))),
                  fmt::arg("programs", quoted(programs.native())), fmt::arg("name", quoted(name)),
                  fmt::arg("ticket", quoted(ticket_.native())),
                  fmt::arg("script", quoted(script.native()))),
      0755);
}

CommandStandIn::~CommandStandIn() {
  std::error_code ignored;
  std::filesystem::remove(program_, ignored);
  std::filesystem::remove(ticket_, ignored);
}

}  // namespace sandproof
