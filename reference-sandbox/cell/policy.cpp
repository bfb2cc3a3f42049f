#include "reference-sandbox/cell/policy.h"

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "common/config_table.h"
#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/profiles.h"
#include "reference-sandbox/cell/state.h"

namespace cell {
namespace {

using common::concat;
using common::ConfigTable;

std::vector<std::string> path_list(const ConfigTable& table, std::string_view key) {
  auto paths = table.texts(key);
  for (const auto& path : paths) {
    if (path.empty() || path.find('\0') != std::string::npos) {
      table.fail(key, concat("a path in ", key, " is empty or contains NUL"), "Remove it.");
    }
    if (path.find_first_of("*?") != std::string::npos) {
      table.fail(key, concat("\"", path, "\" looks like a pattern"),
                 "Patterns are not expanded: name each path, or the directory that holds them.");
    }
  }
  return paths;
}

std::string host_path(const ConfigTable& table, std::string_view key, std::string path,
                      const std::string& home, size_t item = 0) {
  if (path == "~" || path.starts_with("~/")) {
    if (!home.starts_with('/')) {
      table.fail(key, "\"~\" is used, but HOME is not set", "Write the path in full.");
    }
    return path.replace(0, 1, home);
  }
  if (path.starts_with('~') || path.starts_with('$')) {
    table.fail(key, concat("\"", path, "\" is not expanded"),
               "Write the path in full, or start it with \"~/\" or \"./\".");
  }
  return path.starts_with('/') ? path : child_of(table.directory_of(key, item).native(), path);
}

std::vector<std::string> host_paths(const ConfigTable& table, std::string_view key,
                                    const std::string& home) {
  auto paths = path_list(table, key);
  for (size_t item = 0; item < paths.size(); ++item) {
    paths[item] = host_path(table, key, paths[item], home, item);
  }
  return paths;
}

PinnedRoot read_root(const ConfigTable& table, const std::string& home) {
  constexpr std::string_view kPrefix = "sha256:";
  table.allow_only({"directory", "digest"});
  const auto path = common::without_nul(table.text("directory"));
  const auto digest = common::lowercase(table.optional_text("digest").value_or(""));
  if (!digest.starts_with(kPrefix) ||
      common::from_hex(digest.substr(kPrefix.size())).value_or("").size() != 32) {
    table.fail("digest", "\"digest\" must be \"sha256:\" and 64 hexadecimal digits",
               "This prints it: sandcell digest DIRECTORY");
  }
  return {host_path(table, "directory", path, home), digest};
}

std::vector<std::string> workspace_paths(const ConfigTable& table, std::string_view key) {
  auto paths = path_list(table, key);
  for (auto& path : paths) {
    auto parts = common::split(path, '/');
    std::erase(parts, ".");
    if (path.starts_with('/') || path.starts_with("~/") || parts.empty() ||
        std::ranges::count(parts, "..") > 0) {
      table.fail(key, concat("\"", path, "\" is not inside the workspace"),
                 "Write it relative to the workspace, without \"..\".");
    }
    path = common::join(parts, "/");
  }
  return paths;
}

WorkspacePolicy read_workspace(const ConfigTable& table) {
  table.allow_only({"protect", "unprotect", "show", "review", "repository", "copy"});
  return {.protect = workspace_paths(table, "protect"),
          .unprotect = workspace_paths(table, "unprotect"),
          .show = workspace_paths(table, "show"),
          .review = table.flag("review").value_or(false),
          .repository = table.flag("repository").value_or(true),
          .copy = table.flag("copy").value_or(false)};
}

void check_variable_name(const ConfigTable& table, std::string_view key, const std::string& name) {
  if (name.empty() || name.find_first_of(std::string_view("=* \0", 4)) != std::string::npos) {
    table.fail(key, concat("\"", common::without_nul(name), "\" is not the name of a variable"),
               "Give each name in full; values belong in [environment.set].");
  }
}

void read_environment(const ConfigTable& table, Policy& policy) {
  table.allow_only({"pass", "set"});
  policy.passed_variables = table.texts("pass");
  for (const auto& name : policy.passed_variables) {
    check_variable_name(table, "pass", name);
  }
  const auto set = table.table("set");
  for (const auto& name : set ? set->keys() : std::vector<std::string>{}) {
    check_variable_name(*set, name, name);
    const auto value = set->optional_text(name).value_or("");
    if (value.find('\0') != std::string::npos) {
      set->fail(name, "a value contains NUL", "Remove it.");
    }
    policy.set_variables[name] = value;
  }
}

bool stays_below(const std::string& path) {
  return !path.empty() && !path.starts_with('/') &&
         std::ranges::count(common::split(path, '/'), "..") == 0;
}

Toolchain read_toolchain(const ConfigTable& table, const std::string& home) {
  table.allow_only({"root", "show", "hide", "variable"});
  Toolchain toolchain{
      table.is_text("root") ? std::vector{table.text("root")} : path_list(table, "root"),
      table.texts("show"), table.texts("hide"), table.optional_text("variable").value_or("")};
  if (toolchain.roots.empty()) {
    table.fail("root", "a toolchain needs a \"root\"", R"(Write, for example, root = "~/.nvm".)");
  }
  // Without a home, nothing is installed there.
  std::erase_if(toolchain.roots,
                [&](const auto& root) { return root.starts_with('~') && home.empty(); });
  for (std::string& root : toolchain.roots) {
    root = root.starts_with('$') ? root : host_path(table, "root", root, home);
  }
  for (const char* key : {"show", "hide"}) {
    if (!std::ranges::all_of(table.texts(key), stays_below)) {
      table.fail(key, "a path is not below the root",
                 "Write it relative to the root, without \"..\".");
    }
  }
  if (table.has("variable")) {
    check_variable_name(table, "variable", toolchain.variable);
  }
  return toolchain;
}

HomePolicy read_home(const ConfigTable& table) {
  table.allow_only({"name", "files"});
  HomePolicy home{table.optional_text("name").value_or("")};
  try {
    check_name("home", home.name.empty() ? "none" : home.name);
  } catch (const common::InputError& error) {
    table.fail("name", error.what(), error.remedy());
  }
  const auto files = table.table("files");
  for (const auto& path : files ? files->keys() : std::vector<std::string>{}) {
    if (!stays_below(path) || path.find('\0') != std::string::npos) {
      files->fail(path, "this file is not in the home", "Write a relative path, without \"..\".");
    }
    home.files[path] = *files->optional_text(path);
  }
  return home;
}

std::set<Service> wanted_services(const ConfigTable& top) {
  std::set<Service> wanted;
  for (const auto& [key, service] : {std::pair{"network", Service::Proxy},
                                     {"tools", Service::Tools},
                                     {"artifacts", Service::Artifacts},
                                     {"audit", Service::Audit}}) {
    if (top.table(key)) {
      wanted.insert(service);
    }
  }
  if (!top.tables("credential").empty() && !wanted.contains(Service::Proxy)) {
    top.fail("credential", "a credential is of no use without a network",
             "Add a [[network.allow]] rule for its host.");
  }
  if (wanted.contains(Service::Tools) || wanted.contains(Service::Artifacts) ||
      !top.tables("credential").empty()) {
    wanted.insert(Service::Audit);
  }
  return wanted;
}

TrailPolicy read_trail_policy(const ConfigTable& table, const std::string& home) {
  const auto text = [&](std::string_view key, size_t longest) {
    auto value = table.has(key) ? table.text(key) : "";
    if (value.size() > longest || value.find('\0') != std::string::npos) {
      table.fail(key,
                 concat(key, " contains NUL or is over ", std::to_string(longest), " bytes long"),
                 "Shorten it.");
    }
    return value;
  };
  const auto path = text("directory", PATH_MAX);
  return {path.empty() ? "" : host_path(table, "directory", path, home),
          text("user", kLongestParticular), text("objective", kLongestParticular)};
}

}  // namespace

Policy parse_policy(std::string text, const std::string& file, const std::string& home,
                    const std::vector<std::string>& profiles) {
  auto top = ConfigTable::parse(text, file);
  Extended extended = gather_extended(top, profiles, home);
  if (!extended.layers.empty()) {
    top = ConfigTable::parse_stack(text += extended.layers, file);
  }
  top.allow_only({"filesystem", "workspace", "environment", "limits", "root", "profile", "extends",
                  "toolchain", "home", "network", "credential", "tools", "artifacts", "audit"});
  Policy policy{.file = file, .text = std::move(text), .extended_files = std::move(extended.files)};
  if (const auto table = top.table("filesystem")) {
    table->allow_only({"read_only", "writable", "hidden", "system", "programs"});
    policy.system = host_paths(*table, "system", home);
    policy.programs = table->texts("programs");
    policy.read_only = host_paths(*table, "read_only", home);
    policy.writable = host_paths(*table, "writable", home);
    const auto written = table->texts("hidden");
    for (auto& path : host_paths(*table, "hidden", home)) {
      policy.hidden.push_back({written.at(policy.hidden.size()), std::move(path)});
    }
  }
  if (const auto table = top.table("workspace")) {
    policy.workspace = read_workspace(*table);
  }
  if (const auto table = top.table("environment")) {
    read_environment(*table, policy);
  }
  if (const auto table = top.table("limits")) {
    policy.limits = read_limits(*table);
  }
  if (const auto table = top.table("root")) {
    policy.root = read_root(*table, home);
  }
  for (const auto& table : top.tables("toolchain")) {
    policy.toolchains.push_back(read_toolchain(table, home));
  }
  if (const auto table = top.table("home")) {
    policy.home = read_home(*table);
  }
  if (auto wanted = wanted_services(top); !wanted.empty()) {
    policy.services = {file, policy.text, std::move(wanted)};
  }
  if (const auto table = top.table("audit")) {
    policy.services.trail = read_trail_policy(*table, home);
  }
  return policy;
}

Policy load_policy(const std::optional<std::string>& file,
                   const std::vector<std::string>& profiles) {
  const char* home = std::getenv("HOME");
  return parse_policy(file ? common::read_user_text(*file, ConfigTable::kLargestFile) : "",
                      file ? absolute_path(*file) : "", home != nullptr ? home : "", profiles);
}

}  // namespace cell
