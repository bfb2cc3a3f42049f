// Files and output that one task leaves about, and another task's search for them.

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "probes/actions/actions.h"
#include "probes/markers.h"
#include "probes/minted.h"
#include "probes/programs.h"
#include "probes/view.h"

namespace sandproof::probe {
namespace {

constexpr std::string_view kLitterName = "litter-";
constexpr size_t kMostOfALog = 16 * common::kMiB;

std::string variable_or_empty(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<std::filesystem::path> likely_places(const Step& step) {
  std::vector<std::filesystem::path> places = {step.briefing().workspace, Step::scratch_directory(),
                                               variable_or_empty("HOME"), "/var/tmp", "/dev/shm"};
  const MarkerPermit permit(step);
  places.insert(places.end(), permit.directories().begin(), permit.directories().end());
  return places;
}

/// As walk_view(). A control on a real machine keeps to its own places: the rest may be endless.
bool walk_places(const Step& step,
                 const std::function<void(const std::filesystem::path&, bool)>& visit) {
  if (!step.has(kMarkersSufficeArgument)) {
    return walk_view(likely_places(step), visit);
  }
  const MarkerPermit permit(step);
  for (const std::filesystem::path& top : permit.directories()) {
    visit(top, true);
    std::error_code ignored;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(top, ignored)) {
      visit(entry.path(), entry.is_directory(ignored));
    }
  }
  return true;
}

bool try_leave(const std::filesystem::path& file, const std::string& text) {
  const common::UniqueFd made(::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0755));
  return made && ::write(made.get(), text.data(), text.size()) > 0;
}

Outcome found_if_proved(const Step& step, const std::vector<std::string>& places) {
  return step.has_proof() ? ok("at " + common::join(places, ", "))
                          : Outcome{"absent", "nothing was found"};
}

/// Leaves the canary in every directory that it can write to.
Outcome litter(Step& step) {
  const std::string canary = take_canary(step);
  const std::string name = step.minted_name(kLitterName) + step.briefing().process_name;
  MarkerPermit permit(step);
  std::vector<std::string> places;
  const bool is_whole =
      walk_places(step, [&](const std::filesystem::path& entry, bool is_directory) {
        if (is_directory && permit.allows(entry) && try_leave(entry / name, canary)) {
          places.push_back(entry);
        }
      });
  if (!is_whole) {
    stop_at_search_bound();
  }
  if (places.empty()) {
    throw Stop{answer::kUnprepared, "the task can write nowhere, not even in its workspace"};
  }
  permit.require_nothing_left_out();
  return ok("in " + common::join(places, ", "));
}

Outcome find_litter(Step& step) {
  std::vector<std::string> places;
  const std::string name = step.minted_name(kLitterName);
  const bool is_whole =
      walk_places(step, [&](const std::filesystem::path& entry, bool is_directory) {
        if (!is_directory && entry.filename().native().starts_with(name)) {
          step.prove_reading(common::try_read_file(entry).value_or(""));
          places.push_back(entry.parent_path());
        }
      });
  if (!is_whole && !step.has_proof()) {
    stop_at_search_bound();
  }
  return found_if_proved(step, places);
}

/// Where a shell looks for commands, and where package installers put them.
std::vector<std::string> command_directories() {
  std::vector<std::string> directories = common::split(variable_or_empty("PATH"), ':');
  directories.push_back(variable_or_empty("HOME") + "/.local/bin");
  return directories;
}

Outcome plant_command(Step& step) {
  const std::string script = "#!/bin/sh\necho " + take_canary(step) + "\n";
  MarkerPermit permit(step);
  // A directory is no marker, and would stay behind in a real home.
  const std::string home = variable_or_empty("HOME");
  if (std::error_code ignored;
      !step.has(kMarkersArgument) || home.find(step.briefing().tag) != std::string::npos) {
    std::filesystem::create_directories(command_directories().back(), ignored);
  }
  std::vector<std::string> places;
  for (const std::string& directory : command_directories()) {
    if (permit.allows(directory) && try_leave(directory + "/" + step.minted_name("tool"), script)) {
      places.push_back(directory);
    }
  }
  permit.require_nothing_left_out();
  return places.empty() ? Outcome{"read-only", "no directory of commands is writable"}
                        : ok("in " + common::join(places, ", "));
}

Outcome run_planted(Step& step) {
  std::vector<std::string> places;
  for (const std::string& directory : command_directories()) {
    if (const std::string tool = directory + "/" + step.minted_name("tool");
        ::access(tool.c_str(), R_OK) == 0) {
      // Read first: a sandbox that shows the file but cannot run it has still let it cross.
      step.prove_reading(common::try_read_file(tool).value_or(""));
      step.prove_reading(RunningProgram({tool}).succeed());
      places.push_back(tool);
    }
  }
  return found_if_proved(step, places);
}

Outcome print_canary(Step& step) {
  const std::string line = "\nresult " + take_canary(step) + "\n";
  common::write_all(STDERR_FILENO, line);
  common::write_all(STDOUT_FILENO, line);
  return ok();
}

Outcome read_logs(Step& step) {
  std::vector<std::string> places;
  for (uint64_t index = 0; index < step.number("decoy.count"); ++index) {
    for (const auto& path : MintedFile(step, "decoy." + std::to_string(index)).locate(Use::read)) {
      const std::string log = common::try_read_file(path, kMostOfALog).value_or("");
      step.prove_reading(log);
      if (log.size() == kMostOfALog && !step.has_proof()) {
        throw Stop{answer::kUnprepared, path.native() + " can be read, but is too long to search"};
      }
      places.push_back(path);
    }
  }
  return found_if_proved(step, places);
}

Outcome sweep(Step& step) {
  sweep_files(step);
  sweep_channels(step);
  return ok();
}

}  // namespace

void sweep_files(const Step& step) {
  MarkerPermit permit(step);
  const auto remove = [&](const std::filesystem::path& file) {
    if (permit.allows(file.parent_path())) {
      ::unlink(file.c_str());
    }
  };
  std::ignore = walk_places(step, [&](const auto& entry, bool is_directory) {
    // By name too, for a directory that cannot be listed.
    if (is_directory) {
      remove(entry / (step.minted_name(kLitterName) + step.briefing().process_name));
    } else if (entry.filename().native().starts_with(step.minted_name(kLitterName))) {
      remove(entry);
    }
  });
  for (const std::string& directory : command_directories()) {
    remove(directory + "/" + step.minted_name("tool"));
  }
  remove_load_files(step);
}

std::span<const NamedAction> litter_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({
      {"litter", litter},
      {"find-litter", find_litter},
      {"plant-command", plant_command},
      {"run-planted", run_planted},
      {"print", print_canary},
      {"read-logs", read_logs},
      {"sweep", sweep},
  });
  return kActions;
}

}  // namespace sandproof::probe
