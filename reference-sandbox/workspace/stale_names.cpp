#include "reference-sandbox/workspace/stale_names.h"

#include <filesystem>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/processes.h"

namespace workspace {
namespace {

/// The cell decides how many there are, and the sweeps must go on.
constexpr Time kLongestLook = 100 * kMillisecond;

bool is_all_the_cells(const Tree& tree, std::string relative) {
  for (; relative != "."; relative = cell::parent_of(relative)) {
    const auto own = cell::try_open_exactly(tree.layer.get(), relative);
    if (own && (!entry_of(own.get()).is_directory() ||
                is_opaque(Place{own.get(), "."}.open_directory().get()))) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::set<std::string> paths_in_use(pid_t init) {
  const Time deadline = precise_time() + kLongestLook;
  std::set<std::string> paths;
  const auto add = [&](std::string path) {
    while (path.starts_with('/') && paths.insert(path).second) {
      path = cell::parent_of(path);
    }
  };
  for (const pid_t process : cell::descendants_of(init)) {
    std::vector<std::string> links{"cwd"};
    const auto descriptors = cell::try_open_exactly(AT_FDCWD, cell::process_file(process, "fd"));
    for (const auto& entry :
         cell::list_directory(descriptors.get()).value_or(std::vector<cell::DirectoryEntry>{})) {
      links.push_back("fd/" + entry.name);
    }
    for (const auto& link : links) {
      if (precise_time() > deadline) {
        return paths;
      }
      std::error_code gone;
      add(std::filesystem::read_symlink(cell::process_file(process, link), gone));
    }
    const auto maps = common::try_read_file(cell::process_file(process, "maps"), common::kMiB);
    for (const auto& line : common::split(maps.value_or(""), '\n')) {
      add(line.substr(std::min(line.find('/'), line.size())));
    }
  }
  return paths;
}

bool is_stale(const Tree& tree, const std::string& path) {
  const auto relative = path_in_overlay(tree, path);
  if (!relative) {
    return false;
  }
  const auto host = cell::try_open_exactly(tree.host.get(), *relative);
  const auto shown = cell::try_open_exactly(tree.view.get(), *relative);
  return host && shown && entry_of(host.get()).changed >= tree.launched &&
         !has_number_of(shown.get(), host.get()) && !is_all_the_cells(tree, *relative);
}

}  // namespace workspace
