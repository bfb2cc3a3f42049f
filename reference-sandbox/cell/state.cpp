#include "reference-sandbox/cell/state.h"

#include <cerrno>
#include <cstdlib>

#include "common/text.h"
#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

constexpr size_t kLongestName = 63;

std::string path_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && value[0] == '/' ? value : "";
}

bool make_private_directory(const std::string& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) {
    ::mkdir(path.c_str(), S_IRWXU);
    if (::lstat(path.c_str(), &status) != 0) {
      return false;
    }
  }
  return S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
         (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

std::string in_state_home(const char* name) {
  if (const auto state = path_variable("XDG_STATE_HOME"); !state.empty()) {
    return state + "/sandcell/" + name;
  }
  const auto home = path_variable("HOME");
  return home.empty() ? "" : home + "/.local/state/sandcell/" + name;
}

}  // namespace

void check_name(std::string_view what, const std::string& name) {
  if (name.empty() || name.size() > kLongestName ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    throw common::InputError(common::concat("\"", common::without_nul(common::shorten(name, 80)),
                                            "\" cannot name a ", what),
                             "Use up to 63 of a-z, 0-9 and \"-\".");
  }
}

std::string runtime_directory() {
  // After su or sudo, the variable can name another user's directory.
  for (const std::string& base : {path_variable("XDG_RUNTIME_DIR"), std::string("/run")}) {
    struct stat status{};
    if (::stat(base.c_str(), &status) == 0 && status.st_uid == ::geteuid() &&
        make_private_directory(base + "/sandcell")) {
      return base + "/sandcell";
    }
  }
  std::string path = "/tmp/sandcell-" + std::to_string(::geteuid());
  if (!make_private_directory(path)) {
    throw common::Error("cannot keep records in " + path + ": it is not a private directory",
                        "Set XDG_RUNTIME_DIR to a directory of your own.");
  }
  return path;
}

std::string workspace_store() { return in_state_home("workspaces"); }

std::string trail_store() { return in_state_home("trails"); }

std::string home_store() { return in_state_home("homes"); }

std::string change_store() { return in_state_home("changes"); }

std::string named_workspace(const std::string& tenant, const std::string& name) {
  check_name("tenant", tenant);
  check_name("workspace", name);
  const auto store = workspace_store();
  if (store.empty()) {
    throw common::Error("there is nowhere to keep named workspaces", "Set HOME or XDG_STATE_HOME.");
  }
  const auto tenants = child_of(make_directories(store).end, tenant);
  auto path = child_of(tenants, name);
  if (!make_private_directory(tenants)) {
    throw common::Error("cannot use " + tenants, "It must be a directory of yours, of mode 700.");
  }
  if (::mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    common::throw_errno("create " + path);
  }
  open_exactly(AT_FDCWD, path, O_PATH | O_DIRECTORY);
  return path;
}

}  // namespace cell
