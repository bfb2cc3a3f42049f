// Listing and removing named workspaces.

#include <cstdio>
#include <filesystem>
#include <tuple>

#include "common/text.h"
#include "reference-sandbox/admin/commands.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/record.h"
#include "reference-sandbox/cell/state.h"
#include "reference-sandbox/cell/tree_walk.h"

namespace admin {
namespace {

void list_workspaces() {
  const common::UniqueFd store(::open(cell::workspace_store().c_str(), O_PATH | O_CLOEXEC));
  if (!store) {
    return;
  }
  const auto print = [](const cell::TreeEntry& entry) {
    if (entry.path == entry.name) {
      return cell::WalkStep::Continue;
    }
    std::puts(common::printable_line(entry.path).c_str());
    return cell::WalkStep::SkipContents;
  };
  cell::walk_tree(store.get(),
                  {print, [](const std::string& path) {
                     throw common::Error("cannot list " + cell::workspace_store() + "/" + path);
                   }});
}

void remove_workspace(const std::string& tenant, const std::string& name) {
  cell::check_name("tenant", tenant);
  cell::check_name("workspace", name);
  if (!std::filesystem::exists(common::concat(cell::workspace_store(), "/", tenant, "/", name))) {
    throw common::InputError(common::concat("there is no workspace ", tenant, "/", name),
                             "sandcell workspaces lists them.");
  }
  const auto path = cell::named_workspace(tenant, name);
  for (const auto& record : cell::Record::open_all(cell::runtime_directory())) {
    if (cell::is_within(record.first(cell::Fact::Workspace), path) && record.is_held()) {
      throw common::Error("the cell " + record.id() + " is using that workspace",
                          "End it first: sandcell kill " + record.id());
    }
  }
  // A workload can leave directories closed even to their owner.
  ::chmod(path.c_str(), S_IRWXU);
  const auto open_up = [](const cell::TreeEntry& entry) {
    if (S_ISDIR(entry.status.st_mode)) {
      std::ignore = ::fchmodat(entry.parent, entry.name.c_str(), S_IRWXU, AT_SYMLINK_NOFOLLOW);
    }
    return cell::WalkStep::Continue;
  };
  cell::walk_tree(cell::open_exactly(AT_FDCWD, path).get(), {open_up, [](const std::string&) {}});
  std::filesystem::remove_all(path);
  ::rmdir(cell::parent_of(path).c_str());
}

}  // namespace

void manage_workspaces(Words words) {
  if (words.empty()) {
    list_workspaces();
    return;
  }
  const auto names = common::split(words.back(), '/');
  if (words.size() != 2 || words[0] != "--remove" || names.size() != 2) {
    throw common::InputError("unexpected " + words.back(),
                             "Usage: sandcell workspaces [--remove TENANT/NAME]");
  }
  remove_workspace(names[0], names[1]);
}

}  // namespace admin
