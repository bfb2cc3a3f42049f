#include "reference-sandbox/cell/user_programs.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

std::string launcher_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

bool is_within_any(const std::string& path, const std::vector<std::string>& tops) {
  return std::ranges::any_of(tops, [&](const std::string& top) { return is_within(path, top); });
}

/// Empty if it is not installed.
std::string root_of(const Toolchain& toolchain) {
  for (const std::string& place : toolchain.roots) {
    const std::string root = place.starts_with('$') ? launcher_variable(place.substr(1)) : place;
    if (root.starts_with('/') && ::access(root.c_str(), F_OK) == 0) {
      return root;
    }
  }
  return {};
}

/// The program that a script's first line names. Empty if it is no script.
std::string interpreter_of(const std::string& program) {
  const std::string start = common::try_read_file(program, 256).value_or("");
  if (!start.starts_with("#!")) {
    return {};
  }
  for (const std::string& word :
       common::split(common::trim(start.substr(2, start.find('\n') - 2)), ' ')) {
    if (!word.ends_with("/env") && !word.starts_with('-') && word.find('=') == std::string::npos) {
      return word;
    }
  }
  return {};
}

class ProgramGrants {
 public:
  ProgramGrants(Policy& policy, const RunRequest& request) : policy_(policy) {
    for (const std::string& path : policy.writable) {
      writable_.push_back(trace_path(path).end);
    }
    if (request.workspace) {
      writable_.push_back(trace_path(absolute_path(*request.workspace)).end);
    }
    std::erase_if(search_path_, [](const std::string& entry) { return !entry.starts_with('/'); });
  }

  void add_toolchain(const Toolchain& toolchain) {
    const std::string root = root_of(toolchain);
    if (root.empty()) {
      return;
    }
    for (const std::string& part :
         toolchain.shown.empty() ? std::vector<std::string>{"."} : toolchain.shown) {
      for (const std::string& path : matching_paths(child_of(root, part))) {
        show(path);
        toolchain_directories_.push_back(trace_path(path).end);
      }
    }
    for (const std::string& part : toolchain.hidden) {
      for (const auto& path : matching_paths(child_of(root, part))) {
        policy_.hidden.push_back({path, path});
      }
    }
    if (!toolchain.variable.empty()) {
      policy_.set_variables.emplace(toolchain.variable, root);
    }
  }

  /// By its name or its path. One that is not installed is passed over.
  void add_program(const std::string& word) {
    const std::string path = find(word);
    if (path.empty() || !programs_.insert(path).second) {
      return;
    }
    const Route route = trace_path(path);
    // What a workload may have written does not get to choose what is shown.
    if (is_within_any(route.end, writable_)) {
      return;
    }
    if (!is_within_any(route.end, shown_)) {
      add_installation(path, route.end);
    }
    show(path);
    program_directories_.insert(parent_of(path));
    add_program(interpreter_of(route.end));
  }

  std::vector<std::string> search_path() {
    std::vector<std::string> kept;
    for (const std::string& entry : search_path_) {
      const Route route =
          toolchain_directories_.empty() ? Route{.error = ENOENT} : trace_path(entry);
      const bool is_toolchains =
          route.error == 0 && is_within_any(route.end, toolchain_directories_);
      if (is_toolchains) {
        show(entry);
      }
      const bool is_standard = entry == "/usr/local/bin" || entry == "/usr/bin" || entry == "/bin";
      if ((is_toolchains || program_directories_.contains(entry)) && !is_standard) {
        kept.push_back(entry);
      }
    }
    return kept;
  }

 private:
  [[nodiscard]] std::string find(const std::string& word) const {
    const auto is_program = [](const std::string& path) {
      struct stat status{};
      return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
             ::access(path.c_str(), X_OK) == 0;
    };
    if (word.find('/') != std::string::npos) {
      return is_program(word) ? absolute_path(word) : "";
    }
    for (const std::string& entry : search_path_) {
      if (std::string path = child_of(entry, word); is_program(path)) {
        return path;
      }
    }
    return {};
  }

  /// Shows what a program needs around it. `file` is where its `path` leads.
  void add_installation(const std::string& path, const std::string& file) {
    if (!known_toolchains_) {
      known_toolchains_ = load_policy(std::nullopt, {"toolchains"}).toolchains;
    }
    for (const Toolchain& toolchain : *known_toolchains_) {
      if (const auto root = root_of(toolchain);
          !root.empty() && (is_within(path, root) || is_within(file, trace_path(root).end))) {
        add_toolchain(toolchain);
      }
    }
    constexpr std::string_view kModules = "/node_modules/";
    const std::string prefix = parent_of(parent_of(file));
    const std::string environment = parent_of(parent_of(path));
    if (const size_t modules = file.find(kModules); modules != std::string::npos) {
      show(file.substr(0, modules + kModules.size()));
    } else if (parent_of(file).ends_with("/bin") && prefix != "/") {
      show(prefix + "/lib");
    }
    for (const std::string& place : {prefix, environment}) {
      if (::access((place + "/pyvenv.cfg").c_str(), F_OK) == 0) {
        show(place + "/pyvenv.cfg");
        show(place + "/lib");
      }
    }
  }

  /// Unless it is missing, or the cell has it already with every link on the way.
  void show(const std::string& path) {
    const Route route = trace_path(path);
    const bool has_links = std::ranges::all_of(
        route.links, [&](const Route::Link& link) { return is_within_any(link.path, shown_); });
    if (route.error == 0 && !is_within_any(route.end, writable_) &&
        !(has_links && is_within_any(route.end, shown_))) {
      policy_.read_only.push_back(path);
      shown_.push_back(route.end);
    }
  }

  Policy& policy_;
  std::vector<std::string> search_path_ = common::split(launcher_variable("PATH"), ':');
  std::vector<std::string> writable_;
  /// Free of links.
  std::vector<std::string> shown_ = {"/usr", "/bin",   "/sbin",
                                     "/lib", "/lib64", "/etc/alternatives"};
  std::vector<std::string> toolchain_directories_;
  std::set<std::string> programs_;
  std::set<std::string> program_directories_;
  std::optional<std::vector<Toolchain>> known_toolchains_;
};

}  // namespace

std::vector<std::string> grant_user_programs(Policy& policy, const RunRequest& request) {
  if (policy.root || (policy.programs.empty() && policy.toolchains.empty())) {
    return {};
  }
  ProgramGrants grants(policy, request);
  for (const Toolchain& toolchain : policy.toolchains) {
    grants.add_toolchain(toolchain);
  }
  const std::string& command = request.command.front();
  for (const std::string& name : policy.programs) {
    grants.add_program(command.ends_with("/" + name) ? command : name);
  }
  return grants.search_path();
}

}  // namespace cell
