#include "reference-sandbox/tools/server_cell.h"

#include <algorithm>
#include <filesystem>

#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/profiles.h"

namespace gateway {
namespace {

std::string toml_list(const char* key, const std::vector<std::string>& items) {
  std::vector<std::string> quoted(items.size());
  std::ranges::transform(items, quoted.begin(), common::json_quote);
  return common::concat(key, " = [", common::join(quoted, ", "), "]\n");
}

struct ServerPaths {
  std::vector<std::string> read_only;
  std::vector<std::string> writable;
  std::vector<std::string> programs;

  /// What the policy has said of a path, or of one above it, counts before what a word implies.
  void add_implied(const std::string& path, bool may_write) {
    const cell::Route route = cell::trace_path(path);
    const auto holds_it = [&](const std::string& top) {
      return cell::is_within(route.end, cell::trace_path(top).end);
    };
    if (route.error != 0 || route.end == "/" || std::ranges::any_of(read_only, holds_it) ||
        std::ranges::any_of(writable, holds_it) ||
        std::ranges::any_of(std::array{"/dev", "/proc", "/sys", "/usr"}, holds_it)) {
      return;
    }
    constexpr std::string_view kModules = "/node_modules/";
    if (const size_t modules = route.end.find(kModules); modules != std::string::npos) {
      read_only.push_back(route.end.substr(0, modules + kModules.size()));
      may_write = false;
    }
    (may_write && S_ISDIR(route.mode) ? writable : read_only).push_back(path);
  }
};

std::vector<std::string> extended_by(const common::ConfigTable& table,
                                     const Surroundings& surroundings) {
  for (const std::string& file :
       cell::gather_extended(table, {}, surroundings.variable("HOME")).files) {
    surroundings.require_fixed(table, "extends", file);
  }
  std::vector<std::string> names = table.texts("extends");
  for (std::string& name : names) {
    if (name.find('/') != std::string::npos || name.ends_with(".toml")) {
      name = surroundings.path(table, "extends", name);
    }
  }
  return names;
}

}  // namespace

void plan_server_cell(UpstreamSettings& upstream, const common::ConfigTable& table,
                      const Surroundings& surroundings, bool may_write) {
  common::Command& command = upstream.command.value();
  ServerPaths paths{.programs = {command.words.front()}};
  for (const std::string key : {"read_only", "writable", "shares"}) {
    for (const std::string& given : table.texts(key)) {
      const std::string path = surroundings.path(table, key, given);
      const cell::Route route = cell::trace_path(path);
      if (route.error != 0) {
        table.fail(key, common::SystemError("show " + path, route.error).what(),
                   "Name a path that exists.");
      }
      // The task could point such a link at anything of the operator's.
      for (const cell::Route::Link& link : route.links) {
        surroundings.require_fixed(table, key, cell::parent_of(link.path));
      }
      (key == "read_only" ? paths.read_only : paths.writable).push_back(path);
    }
  }
  paths.add_implied(command.directory, false);
  for (const std::string& word : std::span(command.words).subspan(1)) {
    if (const std::string path = service::path_in_word(word); !path.empty()) {
      paths.add_implied(path, may_write);
      paths.programs.push_back(path);
    }
  }
  upstream.cell_policy =
      common::concat(toml_list("extends", extended_by(table, surroundings)), "[filesystem]\n",
                     toml_list("read_only", paths.read_only), toml_list("writable", paths.writable),
                     toml_list("programs", paths.programs), "[environment]\n",
                     toml_list("pass", table.texts("secret_variables")), "[environment.set]\n");
  const auto given = table.table("environment");
  for (const std::string& name : given ? given->keys() : std::vector<std::string>()) {
    upstream.cell_policy += common::concat(common::json_quote(name), " = ",
                                           common::json_quote(*given->optional_text(name)), "\n");
  }
  service::Variables variables = surroundings.reach.safe_variables(surroundings.variables);
  for (const std::string& name : table.texts("secret_variables")) {
    variables[name] = surroundings.variable(name);
  }
  command.variables = service::assignments(variables);
}

}  // namespace gateway
