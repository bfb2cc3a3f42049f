#include "reference-sandbox/tools/commands/commands.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "reference-sandbox/cell/policy.h"
#include "reference-sandbox/service/reach.h"

namespace gateway {
namespace {

constexpr const char* kApprovalsHelp = R"(Usage: sandcell approvals [list] [--json]
       sandcell approvals approve REQUEST [--as NAME] [--reason TEXT] [--json]
       sandcell approvals deny REQUEST [--as NAME] [--reason TEXT] [--json]
       sandcell approvals watch [--as NAME]

Lists and answers the requests of your running cells. watch shows each as it comes, and asks.

  --as NAME        answer under this name (default: your account's)
  --cell ID        only this cell's requests
  --owner ACCOUNT  the cell is another user's, whose policy lists your account

Exit status: 0; 1 if the answer does not count; 125 for any other failure.
)";

constexpr const char* kToolsHelp = R"(Usage: sandcell tools --policy FILE [--json | --pins]

Starts or calls each upstream of the policy, and lists its tools with their digests.

  --json  with the whole definitions
  --pins  the digests of the granted tools, as TOML for the policy

Exit status: 0; 1 if an upstream is out of reach, or a granted tool is missing or differs
from its pin; 125 for any other failure.
)";

constexpr const char* kEffectsHelp =
    R"(Usage: sandcell effects (CELL... | --task NAME [--tenant NAME]) [--directory DIR] [--json]
       sandcell rollback (CELL... | --task NAME [--tenant NAME]) --policy FILE
                         [--directory DIR] [--unknown] [--json]

effects lists a task's calls with side effects, oldest first, from its audit trail. Each is
done, failed, undone, or unknown if no outcome was recorded.

rollback sends the undo that the policy declared for each, newest first and at most once.
The task must have ended.

  --directory DIR  where the trails are, if not in the default place
  --policy FILE    the task's policy, for the way to its upstreams
  --unknown        also undo the calls that may not have happened

Exit status: 0; 1 if an effect stands, or may stand, after a rollback; 125 for any other failure.
)";

struct OperatorCommand {
  std::string_view name;
  int (*run)(const Parts&, std::span<const std::string>);
  const char* help;
};

constexpr std::array kOperatorCommands = {
    OperatorCommand{"approvals", approvals_command, kApprovalsHelp},
    OperatorCommand{"tools", tools_command, kToolsHelp},
    OperatorCommand{"effects", effects_command, kEffectsHelp},
    OperatorCommand{"rollback", rollback_command, kEffectsHelp}};

}  // namespace

int run_command(const Parts& parts, std::span<const std::string> words) {
  const auto* command =
      std::ranges::find(kOperatorCommands, words.empty() ? "" : words[0], &OperatorCommand::name);
  if (command == kOperatorCommands.end()) {
    throw common::InputError("this program is started by sandcell", "See: sandcell --help");
  }
  return service::printed_help(words, command->help) ? 0 : command->run(parts, words.subspan(1));
}

Settings settings_for_command(const Parts& parts, const CommandLine& line,
                              std::span<const Trail> trails) {
  if (line.text("--policy").empty()) {
    throw common::InputError("no policy is named", "Add --policy FILE.");
  }
  Surroundings surroundings{service::Surroundings::of_operator()};
  for (const Trail& trail : trails) {
    const service::Reach reach{.writable = trail.writable.value_or(std::vector<std::string>())};
    if (!trail.writable) {
      surroundings.variables.erase("PATH");
    }
    surroundings.variables = reach.safe_variables(std::move(surroundings.variables));
  }
  const cell::Policy whole = cell::load_policy(line.text("--policy"));
  Settings settings =
      parts.settings(common::ConfigTable::parse_stack(whole.text, whole.file), surroundings);
  for (UpstreamSettings& upstream : settings.upstreams) {
    if (upstream.command) {
      upstream.command->descriptors.at(STDERR_FILENO) = STDERR_FILENO;
    }
  }
  return settings;
}

std::string plain_json(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace gateway
