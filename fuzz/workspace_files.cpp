// What sandcell reads of a workspace, much of it written by a cell: git's settings, index and
// steps, the names of files, and the journal of changes.

#include <algorithm>
#include <climits>
#include <tuple>

#include "common/error.h"
#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "reference-sandbox/workspace/git_config.h"
#include "reference-sandbox/workspace/git_index.h"
#include "reference-sandbox/workspace/git_rules.h"
#include "reference-sandbox/workspace/rules.h"
#include "reference-sandbox/workspace/store.h"

namespace fuzz {
namespace {

/// Nothing if the edit is refused, as it may be.
std::optional<workspace::Settings> settings_after(const std::function<std::string()>& edit) try {
  const auto settings = workspace::parse_settings(edit());
  require(settings.has_value(), "git can read what was edited");
  return settings;
} catch (const common::Error&) {
  return std::nullopt;
}

void merge_git_settings(std::string_view host_text, std::string_view cell_text) {
  const auto host = workspace::parse_settings(host_text);
  const auto cell = workspace::parse_settings(cell_text);
  if (!host || !cell) {
    return;
  }
  const auto shown = settings_after([&] { return workspace::without_credentials(host_text); });
  for (const auto& [key, values] : shown.value_or(workspace::Settings{})) {
    require(!key.ends_with(".extraheader"), "a cell is shown no header of the host's");
  }
  const auto merge = workspace::merge_settings(*host, shown, *cell);
  const auto merged =
      settings_after([&] { return workspace::with_settings(host_text, merge.harmless); });
  for (const auto& [key, values] : merged.value_or(workspace::Settings{})) {
    require((host->contains(key) && host->at(key) == values) || workspace::is_harmless(key, values),
            "only a harmless setting reaches the host");
  }
}

void keep_notes(const std::vector<std::string>& values) {
  const std::string line = workspace::note_line("key", values);
  const auto notes = workspace::parse_notes(line + line.substr(0, line.size() - 1));
  require(notes.lines.size() == 1 && notes.lines[0].second == values,
          "a journal gives back what was noted, and no line that was cut off");
}

}  // namespace

void workspace_files(std::string_view input) {
  const auto parts = parts_of(input, 2);
  merge_git_settings(parts[0], parts[1]);
  for (const size_t hash_size : {20, 32}) {
    for (const auto& [name, file] : workspace::parse_index(input, hash_size)) {
      require(name.size() <= PATH_MAX, "an index holds no endless name");
    }
  }
  require(!workspace::has_only_plain_steps(std::string(parts[0]) + "\nexec make\n"),
          "no step hides one that runs a command");

  const std::string path(parts[0].substr(0, PATH_MAX));
  for (const auto rule : {workspace::Rule::Runs, workspace::Rule::Secret}) {
    const bool matches = std::ranges::any_of(workspace::patterns_of(rule), [&](const auto& each) {
      return workspace::ends_like(path, each.text);
    });
    require(matches == (workspace::match_end(rule, path) != nullptr) || path.ends_with('/'),
            "the quick way through the rules misses none");
  }

  std::ignore = workspace::parse_notes(input).all("change");
  keep_notes({parts.begin(), parts.end()});
}

}  // namespace fuzz
