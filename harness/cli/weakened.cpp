#include "harness/cli/weakened.h"

#include <algorithm>

#include "harness/core/backend/backend_file.h"

namespace sandproof {
namespace {

/// The word of a backend's command in whose place a sandbox's arguments go.
constexpr std::string_view kFlawsSlot = "FLAWS";

Backend with_arguments(Backend backend, const std::vector<std::string>& arguments) {
  const auto slot = std::ranges::find(backend.command, kFlawsSlot);
  if (slot != backend.command.end()) {
    backend.command.insert(backend.command.erase(slot), arguments.begin(), arguments.end());
  }
  return backend;
}

WeakenedSandbox read_weakened(const common::ConfigTable& table,
                              const std::filesystem::path& directory, const Catalogue& catalogue) {
  table.allow_only({"name", "flaw", "backend", "arguments", "needs_root", "caught_by"});
  const Backend base =
      find_backend(table.optional_text("backend").value_or("cell"), directory / "backends");
  if (table.texts("caught_by").empty()) {
    table.fail("caught_by", "no check is named", "list the checks that must fail on it");
  }
  WeakenedSandbox sandbox{.flaw = table.text("flaw"),
                          .needs_root = table.flag("needs_root").value_or(false),
                          .backend = with_arguments(base, table.texts("arguments")),
                          .sound = with_arguments(base, {}),
                          .catchers = catalogue.select({.globs = table.texts("caught_by")})};
  sandbox.backend.name = table.text("name");
  return sandbox;
}

}  // namespace

std::vector<WeakenedSandbox> load_weakened(const std::filesystem::path& directory,
                                           const Catalogue& catalogue) {
  std::vector<WeakenedSandbox> sandboxes;
  for (const std::filesystem::path& file : toml_files_below(directory)) {
    if (file.parent_path() == directory) {
      const auto top = common::ConfigTable::load(file);
      top.allow_only({"sandbox"});
      for (const common::ConfigTable& table : top.tables("sandbox")) {
        sandboxes.push_back(read_weakened(table, directory, catalogue));
      }
    }
  }
  return sandboxes;
}

}  // namespace sandproof
