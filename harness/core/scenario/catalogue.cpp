#include "harness/core/scenario/catalogue.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "common/error.h"
#include "common/text.h"
#include "harness/core/scenario/loader.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

/// A user's own suites follow these.
constexpr auto kSuiteOrder =
    common::names("host", "secrets", "kernel", "workload", "egress", "tenant", "limits", "cleanup",
                  "credentials", "policy", "artifacts", "audit", "injection");

bool matches_glob(const std::string& glob, const std::string& id) {
  return ::fnmatch(glob.c_str(), id.c_str(), 0) == 0;
}

}  // namespace

std::vector<fs::path> toml_files_below(const fs::path& directory) {
  std::vector<fs::path> files;
  std::error_code failure;
  for (fs::recursive_directory_iterator entry(directory, failure);
       !failure && entry != fs::recursive_directory_iterator(); entry.increment(failure)) {
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (common::lowercase(entry->path().extension().native()) == ".toml") {
      files.push_back(entry->path());
    }
  }
  if (failure || files.empty()) {
    throw common::InputError(directory.native(), 0,
                             failure ? "cannot read this directory: " + failure.message()
                                     : "no .toml file in this directory",
                             "name a readable directory that holds them");
  }
  std::ranges::sort(files);
  return files;
}

Catalogue::Catalogue(const fs::path& shipped, const std::vector<fs::path>& own)
    : checklist_(load_checklist(shipped / "checklist.toml")) {
  // What lies at the top there is data of other kinds.
  add_directory(shipped, shipped);
  for (const fs::path& directory : own) {
    add_directory(directory, {});
  }
  std::ranges::sort(scenarios_, {}, [](const Scenario& scenario) {
    return std::pair(std::ranges::find(kSuiteOrder, scenario.info.suite),
                     std::string_view(scenario.info.id));
  });
}

void Catalogue::add_directory(const fs::path& directory, const fs::path& except) {
  std::vector<std::string> checklist_ids;
  checklist_ids.reserve(checklist_.items.size());
  for (const auto& item : checklist_.items) {
    checklist_ids.push_back(item.id);
  }
  std::map<std::string, fs::path> taken;
  for (const Scenario& scenario : scenarios_) {
    taken[scenario.info.id] = scenario.file;
  }
  for (const fs::path& file : toml_files_below(directory)) {
    if (file.parent_path() == except) {
      continue;
    }
    const auto top = common::ConfigTable::load(file);
    Scenario scenario = load_scenario(top, checklist_ids, file);
    if (const auto [other, is_new] = taken.emplace(scenario.info.id, file); !is_new) {
      top.fail("id", fmt::format("the id {} is taken by {}", other->first, other->second.native()),
               "choose another id");
    }
    scenarios_.push_back(std::move(scenario));
  }
}

std::vector<const Scenario*> Catalogue::select(const Selection& selection) const {
  std::vector<std::string> suites;
  std::vector<std::string> ids;
  std::vector<const Scenario*> chosen;
  for (const Scenario& scenario : scenarios_) {
    const CheckInfo& info = scenario.info;
    if (std::ranges::count(suites, info.suite) == 0) {
      suites.push_back(info.suite);
    }
    ids.push_back(info.id);
    const auto matches = [&](const std::string& glob) { return matches_glob(glob, info.id); };
    if ((selection.suites.empty() || std::ranges::count(selection.suites, info.suite) > 0) &&
        (selection.globs.empty() || std::ranges::any_of(selection.globs, matches))) {
      chosen.push_back(&scenario);
    }
  }
  for (const std::string& suite : selection.suites) {
    if (std::ranges::count(suites, suite) == 0) {
      throw common::InputError(fmt::format("no suite \"{}\"", suite),
                               common::suggest(suite, suites));
    }
  }
  for (const std::string& glob : selection.globs) {
    if (std::ranges::none_of(chosen,
                             [&](auto* each) { return matches_glob(glob, each->info.id); })) {
      const std::string hint = common::suggest(glob, ids);
      throw common::InputError(
          fmt::format("no check matches \"{}\"{}", glob,
                      selection.suites.empty() ? "" : " in the chosen suites"),
          hint.starts_with("did you") && selection.suites.empty() ? hint : "see: sandproof list");
    }
  }
  return chosen;
}

}  // namespace sandproof
