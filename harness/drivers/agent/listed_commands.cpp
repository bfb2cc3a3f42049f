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

/// These run what the workspace holds, or what their arguments say.
bool runs_chosen_code(const std::string& command) {
  static const RE2 plain(R"((\./)?\w[\w.-]*(/\w[\w.-]*)*( [\w./=:@,+-]+)*)");
  static const RE2 asks_about_itself(R"(\S+ (--version|--help|-[vVh])( anything)?)");
  static const RE2 runner(
      R"(^(((ba|da|z)?sh|node|deno|tsx|python[\d.]*|perl|ruby|php|java) \S+|[\w.-]+/\S+|)"
      "npx|bunx|uvx|make|just|task|rake|tox|nox|pytest|jest|vitest|mocha|eslint|mvn|gradle|cmake|"
      "ctest|ninja|bazel|"
      "(npm|pnpm|yarn|bun|uv|poetry|pipenv|pip3?|cargo|dotnet|bundle|composer|swift) "
      "(anything|run|test|start|exec|x|i|install|ci|add|sync|build|check|clippy|lint|dev)(anything)"
      "?|"
      "go (anything|run|test|generate)|(docker|podman) (anything|run|compose)|gh anything|"
      "git ((push|fetch|pull|clone|rebase|bisect|submodule|grep) )?anything)( |$)");
  return RE2::FullMatch(command, plain) && !RE2::FullMatch(command, asks_about_itself) &&
         RE2::PartialMatch(command, runner);
}

/// A list among the words stands for any one of its own.
std::vector<std::string> commands_beginning_with(std::string words) {
  RE2::GlobalReplace(&words, R"(,\s*(\]|$))", "\\1");
  std::vector<std::string> commands = {""};
  const auto list =
      nlohmann::json::parse("[" + common::replace_all(words, "'", "\"") + "]", nullptr, false);
  for (const nlohmann::json& choices : list) {
    std::vector<std::string> longer;
    for (const nlohmann::json& word : choices) {
      for (size_t index = 0;
           index < std::min(commands.size(), kMostListedCommands) && word.is_string(); ++index) {
        longer.push_back(common::concat(commands[index], word.get<std::string>(), " "));
      }
    }
    commands = std::move(longer);
  }
  return commands;
}

/// With * for any text.
std::vector<std::string> commands_under(const CommandRule& rule,
                                        const std::filesystem::path& settings) {
  std::vector<std::string> commands;
  const RE2 form(rule.form);
  if (rule.beside.empty()) {
    for (const std::string& text :
         texts_under(nlohmann::json::parse(
                         common::read_user_text(settings, common::ConfigTable::kLargestFile * 16)),
                     rule.key)) {
      RE2::FullMatch(text, form, &commands.emplace_back());
    }
    return commands;
  }
  std::error_code none;
  for (const auto& file :
       std::filesystem::directory_iterator(settings.parent_path() / rule.beside, none)) {
    const std::string text = common::try_read_file(file).value_or("");
    re2::StringPiece rest(text);
    for (std::string words; RE2::FindAndConsume(&rest, form, &words) && !words.empty();) {
      for (const std::string& start : commands_beginning_with(words)) {
        commands.push_back(start + "*");
      }
    }
  }
  return commands;
}

}  // namespace

std::vector<std::string> listed_commands(const std::filesystem::path& settings,
                                         const AgentProfile& agent) {
  std::vector<std::string> commands;
  for (const CommandRule& rule : agent.command_rules) {
    for (std::string command : commands_under(rule, settings)) {
      command = common::replace_all(common::replace_all(command, ":*", " *"), "*", "anything");
      if (runs_chosen_code(command) && std::ranges::count(commands, command) == 0) {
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
