#include "reference-sandbox/cell/home.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/state.h"

namespace cell {
namespace {

std::string lasting_home(const Plan& plan, const HomePolicy& home) {
  if (home_store().empty()) {
    throw common::Error("there is nowhere to keep the cell's home", "Set HOME or XDG_STATE_HOME.");
  }
  // The marks keep the home of a project from holding that of one below it.
  const std::string place =
      make_directories(common::concat(home_store(), "/", plan.tenant, "/", home.name,
                                      common::replace_all(plan.workspace, "/", "/_")))
          .end;
  std::string path = child_of(place, "home");
  if (::access(path.c_str(), F_OK) != 0) {
    // Filled out of sight: nothing is ever written where a workload could have left a link.
    const std::string draft = make_directories(child_of(place, "new-" + common::random_hex(8))).end;
    for (const auto& [name, text] : home.files) {
      make_directories(parent_of(child_of(draft, name)));
      common::write_file(child_of(draft, name), text, S_IRUSR | S_IWUSR);
    }
    if (::renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) != 0) {
      std::filesystem::remove_all(draft);  // Another launch came first.
    }
  }
  return path;
}

}  // namespace

void furnish_home(Plan& plan, const HomePolicy& home, bool has_host_workspace) {
  if (home.name.empty() || !has_host_workspace || plan.environment.at("HOME") != kHome) {
    for (const auto& [name, text] : home.files) {
      add_mount(plan, {Mount::Kind::File, child_of(kHome, name), text});
    }
  } else {
    add_mount(plan, {.kind = Mount::Kind::Host,
                     .path = kHome,
                     .source = lasting_home(plan, home),
                     .writable = true,
                     .as_owner = true});
  }
}

}  // namespace cell
