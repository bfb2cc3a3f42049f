#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "common/error.h"
#include "common/files.h"
#include "common/spawn.h"
#include "common/text.h"
#include "reference-sandbox/cell/profiles.h"
#include "reference-sandbox/launcher/launch.h"

namespace {

constexpr const char* kHelp =
    R"(Usage: sandcell run [OPTION]... -- COMMAND...
       sandcell changes list | diff | apply | discard | undo
       sandcell ps [--json]
       sandcell kill [--preserve DIR] (ID... | --tenant NAME [--task NAME] | --all)
       sandcell gc
       sandcell profiles [NAME]
       sandcell workspaces [--remove TENANT/NAME]
       sandcell digest DIR
       sandcell adapter [--policy FILE]

run starts a command in a cell that shows the system's programs and what you name here,
with no network and nothing inherited.

  --workspace DIR    writable, and the working directory (default: empty and discarded)
  --review           hold all changes to the workspace, as a proposal
  --persistent NAME  the tenant's lasting workspace of that name instead
  --input DIR        read-only; may be repeated
  --policy FILE      TOML: further paths, variables, limits, network access and more
  --limit KEY=VALUE  such as memory=512MiB or wall_time=10m; may be repeated
  --profile NAME     a ready-made policy, such as claude-code, codex, browser or github, or a
                     file of your own; may be repeated
  --publish PORT     serve that port of the cell on the host's loopback; or HOST:CELL
  --services FILE    take the tables of the network and the other services from this file
  --tenant NAME, --task NAME
  --user NAME, --objective TEXT
                     for whom and why; these go into an audit trail, and ask for one
  --report FILE      JSON: why the cell ended and what it used
  --timings          at the end, print how long each step of the launch took

Exit status: the command's; 128+N if signal N ended it; 124 for a limit of time; 137 for
another limit or an alert; 125 if sandcell itself failed; 126 if the command cannot be run;
127 if it was not found.

A change that the host would act on unasked, such as a git hook, is held and named at the
end. changes shows and settles those, and undoes a cell's work; it has its own --help.

ps lists your cells. kill ends them; with --preserve it freezes one and saves its evidence
first. gc clears up after a crash. workspaces lists or removes named workspaces. digest
prints what a policy's [root] table pins. adapter speaks sandproof's adapter protocol.
profiles lists the built-in profiles, or prints one.

These go with a policy's services, and each has its own --help:

  why        list what a cell was refused, and what would allow it
  revoke     make a task's credential handles useless
  tools      list what the upstream tool servers offer
  approvals  list and answer requests for approval
  effects    say what a task has changed through its tools
  rollback   undo those changes
  export     vet a file, and release it with a manifest
  audit      list, show or verify trails
)";

/// The program beside this one that carries out a command other than "run".
const char* program_for(const std::string& command) {
  using cell::Service;
  const std::vector<std::pair<std::string, const char*>> programs = {
      {"changes", cell::kAdminProgram},
      {"ps", cell::kAdminProgram},
      {"kill", cell::kAdminProgram},
      {"gc", cell::kAdminProgram},
      {"workspaces", cell::kAdminProgram},
      {"digest", cell::kAdminProgram},
      {"adapter", cell::kAdapterProgram},
      {"revoke", program_of(Service::Proxy)},
      {"approvals", program_of(Service::Tools)},
      {"tools", program_of(Service::Tools)},
      {"effects", program_of(Service::Tools)},
      {"rollback", program_of(Service::Tools)},
      {"export", program_of(Service::Artifacts)},
      {"why", program_of(Service::Audit)},
      {"audit", program_of(Service::Audit)}};
  std::vector<std::string> commands = {"run", "profiles"};
  for (const auto& [name, program] : programs) {
    if (name == command) {
      return program;
    }
    commands.push_back(name);
  }
  throw common::InputError("unknown command " + command, common::suggest(command, commands));
}

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h"; }

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (words.empty()) {
    std::fputs(kHelp, stderr);
    return cell::kOwnFailure;
  }
  const auto is_explained_here = [](const std::string& command) {
    const std::string_view program =
        command == "run" || command == "profiles" ? "" : program_for(command);
    return command != "changes" &&
           (program.empty() || program == cell::kAdminProgram || program == cell::kAdapterProgram);
  };
  if (asks_for_help(words[0]) ||
      (words.size() == 2 && asks_for_help(words[1]) && is_explained_here(words[0]))) {
    std::fputs(kHelp, stdout);
    return 0;
  }
  if (words[0] == "--version") {
    std::puts("sandcell " SANDPROOF_VERSION);
    return 0;
  }
  if (words[0] == "profiles") {
    std::fputs(cell::describe_profiles(std::span(words).subspan(1)).c_str(), stdout);
    return 0;
  }
  if (words[0] == "run") {
    const auto start = cell::Timings::Clock::now();
    auto request = cell::parse_run_arguments(std::span(words).subspan(1));
    const auto timings = request.timings ? cell::Timings(start) : cell::Timings();
    cell::Steps steps;
    return cell::launch(cell::plan_run(std::move(request)), steps, std::span(argv, argc), timings);
  }
  std::vector<std::string> handed_on{common::program_directory() / program_for(words[0])};
  handed_on.insert(handed_on.end(), words.begin() + (words[0] == "adapter" ? 1 : 0), words.end());
  ::execv(handed_on.front().c_str(), common::c_strings(handed_on).data());
  throw common::SystemError("run " + handed_on.front(), errno,
                            "Install all of sandcell's programs in one directory.");
} catch (const std::exception& error) {
  std::fputs(common::describe("sandcell", error).c_str(), stderr);
  return cell::kOwnFailure;
}
