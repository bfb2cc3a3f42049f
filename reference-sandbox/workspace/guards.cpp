#include "reference-sandbox/workspace/guards.h"

#include <dirent.h>

#include <algorithm>
#include <cstdlib>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/rules.h"

namespace workspace {
namespace {

constexpr int kLongestChain = 6;
constexpr int kDeepestSettings = 3;
constexpr size_t kMostSettings = 64;
constexpr size_t kMostLeads = 4096;
constexpr size_t kLargestScript = size_t{256} * 1024;

std::vector<cell::DirectoryEntry> host_entries(const std::string& directory) {
  return cell::list_directory(cell::try_open_exactly(AT_FDCWD, directory).get())
      .value_or(std::vector<cell::DirectoryEntry>{});
}

/// The words of a script or a settings file that could be paths, without comments.
std::vector<std::string> path_words(const std::string& text) {
  constexpr std::string_view kBreaks = " \t\r\"'`;:,=|&<>()[]{}!\\";
  std::vector<std::string> words;
  for (const auto& line : common::split(text, '\n')) {
    for (size_t start = 0; (start = line.find_first_not_of(kBreaks, start)) < line.size();) {
      if (line[start] == '#' && (start == 0 || line[start - 1] == ' ' || line[start - 1] == '\t')) {
        break;
      }
      const size_t end = std::min(line.find_first_of(kBreaks, start), line.size());
      words.push_back(line.substr(start, end - start));
      start = end;
    }
  }
  return words;
}

/// With the part that is missing so far.
std::string whole_path(const cell::Route& route) {
  std::string end = route.end;
  for (const auto& part : route.rest) {
    end = part == "." ? end : part == ".." ? cell::parent_of(end) : cell::child_of(end, part);
  }
  return end;
}

bool is_interpreter(const std::string& word) {
  const auto name = word.substr(word.rfind('/') + 1);
  return std::ranges::count(
             std::array{".", "source", "source_env", "source_env_if_exists", "sh", "bash", "dash",
                        "zsh", "node", "ruby", "perl", "python", "python3"},
             name) > 0;
}

/// Follows what the host would run from one directory, as far as reading can tell.
class Leads {
 public:
  explicit Leads(std::string base) : base_(std::move(base)) {}

  void add_repository(const Repository& repository) {
    const Configuration configuration = whole_configuration(repository);
    for (const auto& file : configuration.files) {
      if (!cell::is_within(file, repository.common_directory)) {
        add(cell::trace_path(file));
      } else {
        add_if_outside(file, repository.common_directory);
      }
    }
    const auto hooks = repository.common_directory + "/hooks";
    add_if_outside(hooks, repository.common_directory);
    add_hooks(cell::trace_path(hooks).end, repository.common_directory);
    for (const auto& [key, value] : configuration.settings) {
      if (key == "core.hookspath" || key == "init.templatedir") {
        add_hook_directory(configured_path(value, base_));
      } else if (!matches_whole(Rule::GitSetting, key) && !is_data_file(key)) {
        add_named_scripts(value, base_, 0, true);
      }
    }
  }

  /// For an entry that is guarded by its name.
  void add_settings(const std::string& path, unsigned char type, int depth = 0) {
    if (type == DT_REG && match_end(Rule::Starts, path) == nullptr) {
      return;
    }
    const cell::Route route = cell::trace_path(path);
    if (type == DT_LNK) {
      add(route);
    }
    if (route.error != 0 || paths.size() > kMostLeads) {
      return;
    }
    if (!S_ISDIR(route.mode)) {
      if (match_end(Rule::Starts, path) != nullptr) {
        read_script(route.end, 0);
      }
    } else if (depth < kDeepestSettings) {
      const auto entries = host_entries(route.end);
      // Many entries further down are a program's data, not its settings.
      if (depth > 0 && entries.size() > kMostSettings) {
        return;
      }
      for (const auto& entry : entries) {
        add_settings(cell::child_of(path, entry.name), entry.type, depth + 1);
      }
    }
  }

  std::set<std::string> paths;

 private:
  static bool is_data_file(const std::string& key) {
    return key == "core.worktree" || key.ends_with("file") || key == "commit.template" ||
           key == "safe.directory";
  }

  /// Each link on the way is guarded too.
  void add(const cell::Route& route) {
    for (const auto& link : route.links) {
      paths.insert(link.path);
    }
    const auto end = whole_path(route);
    if (!cell::is_within(base_, end)) {
      paths.insert(end);
    }
  }

  void add_if_outside(const std::string& path, const std::string& git_directory) {
    const cell::Route route = cell::trace_path(path);
    if (!route.links.empty() || !cell::is_within(whole_path(route), git_directory)) {
      add(route);
    }
  }

  void add_hook_directory(const std::string& path) {
    const cell::Route route = cell::trace_path(path);
    add(route);
    if (cell::is_within(base_,
                        whole_path(route))) {  // Not all of the work tree, for a few names in it.
      for (const Pattern& hook : patterns_of(Rule::GitHook)) {
        add_script(cell::trace_path(cell::child_of(path, hook.text)), 0);
      }
    } else if (route.error == 0) {
      add_hooks(route.end, route.end);
    }
  }

  void add_hooks(const std::string& directory, const std::string& guarded) {
    for (const auto& entry : host_entries(directory)) {
      if (!entry.name.ends_with(".sample")) {
        const auto path = cell::child_of(directory, entry.name);
        add_if_outside(path, guarded);
        read_script(cell::trace_path(path).end, 0);
      }
    }
  }

  void add_script(const cell::Route& route, int depth) {
    add(route);
    if (route.error != 0) {
      return;
    }
    // Other languages name their modules in ways that words do not show.
    const auto start = common::try_read_file(route.end, 128).value_or("");
    const bool is_shell = start.starts_with("#!")
                              ? start.substr(0, start.find('\n')).find("sh") != std::string::npos
                              : route.end.ends_with("sh") || !match_end(Rule::Script, route.end);
    if (is_shell) {
      read_script(route.end, depth + 1);
    }
  }

  void read_script(const std::string& path, int depth) {
    if (depth < kLongestChain && paths.size() < kMostLeads && read_.insert(path).second) {
      const auto text = common::try_read_file(path, kLargestScript).value_or("");
      if (text.find('\0') == std::string::npos) {
        add_named_scripts(text, cell::parent_of(path), depth, false);
      }
    }
  }

  /// Paths from the top, from the script's own directory, and from a variable that stands for one.
  void add_named_scripts(const std::string& text, const std::string& directory, int depth,
                         bool is_command) {
    std::string before;
    for (const auto& word : path_words(text)) {
      const bool is_run = is_interpreter(before) || (is_command && before.empty());
      before = word.starts_with('-') ? before : word;
      const bool has_prefix = word.starts_with('$') || word.starts_with('/');
      const auto rest =
          has_prefix ? word.substr(std::min(word.find('/'), word.size() - 1) + 1) : word;
      if (rest.empty() || word.starts_with('-') || rest.find_first_of("$*?") != std::string::npos) {
        continue;
      }
      const bool looks_run = match_end(Rule::Script, rest) != nullptr || word.starts_with("./") ||
                             (is_run && word.find_first_of("./") != std::string::npos);
      for (const auto& path : std::set{configured_path(word, base_), cell::child_of(base_, rest),
                                       cell::child_of(directory, rest)}) {
        const cell::Route route = cell::trace_path(path);
        const bool is_program = (route.mode & S_IXUSR) != 0 && word.find('/') != std::string::npos;
        if (route.error != 0
                ? looks_run
                : S_ISREG(route.mode) && (looks_run || is_program || (is_run && !is_command))) {
          cell::is_within(route.end, base_) || cell::is_within(route.end, directory)
              ? add_script(route, depth)
              : add(route);
        }
      }
    }
  }

  std::string base_;
  std::set<std::string> read_;
};

}  // namespace

Guards::Guards(const cell::WorkspacePolicy& policy)
    : released_(policy.unprotect), guards_git_(std::ranges::count(released_, ".git") == 0) {
  for (auto& path : released_) {
    path = common::lowercase(path);
  }
  for (const auto& path : policy.protect) {
    Leads leads("/");
    leads.add_settings(path, DT_LNK);
    paths_.insert(common::lowercase(path));
    for (const auto& lead : leads.paths) {
      paths_.insert(common::lowercase(lead));
    }
  }
}

bool Guards::is_lead(const std::string& path) {
  return ends_like(path, ".git") || match_end(Rule::Runs, path) != nullptr;
}

void Guards::learn(const std::string& directory) {
  Leads leads(directory);
  for (const auto& entry : host_entries(directory)) {
    const auto path = cell::child_of(directory, entry.name);
    if (ends_like(path, ".git")) {
      if (const auto repository = guards_git_ ? repository_at(directory) : std::nullopt) {
        leads.add_repository(*repository);
        const auto configured = configured_work_tree(*repository);
        if (const auto top = configured ? whole_path(*configured) : directory; top != directory) {
          Leads there(top);
          there.add_repository({top, repository->git_directory, repository->common_directory});
          leads.paths.merge(there.paths);
          bar_links_at(top);
        }
      }
    } else if (match_end(Rule::Runs, path) != nullptr && !is_released(path)) {
      leads.add_settings(path, entry.type);
    }
  }
  for (const auto& path : leads.paths) {
    paths_.insert(common::lowercase(path));
  }
}

bool Guards::admit(const Repository& repository, const std::string& top) {
  Leads leads(repository.work_tree);
  leads.add_repository(repository);
  for (const auto& path : leads.paths) {
    if (cell::is_within(path, top) && !covers(path, top) && cell::trace_path(path).error == 0) {
      return false;
    }
  }
  for (const auto& path : leads.paths) {
    paths_.insert(common::lowercase(path));
  }
  return true;
}

void Guards::bar_links_at(const std::string& path) {
  paths_.insert(common::lowercase(path) + "/");  // It names nothing, but lies below.
}

bool Guards::is_released(const std::string& path) const {
  return std::ranges::any_of(released_, [&](const std::string& pattern) {
    return pattern != ".git" && ends_like(path, pattern);
  });
}

bool Guards::names(const std::string& path) const {
  return (match_end(Rule::Runs, path) != nullptr ||
          (!paths_.empty() && paths_.contains(common::lowercase(path)))) &&
         !is_released(path);
}

bool Guards::covers(const std::string& path, const std::string& top) const {
  for (std::string each = path; each.size() > top.size(); each = cell::parent_of(each)) {
    if (names(each)) {
      return true;
    }
    if (is_released(each)) {
      break;
    }
  }
  return false;
}

bool Guards::leads_to_guarded(const std::string& path) const {
  const auto prefix = common::lowercase(path) + "/";
  const auto below = paths_.lower_bound(prefix);
  if (below != paths_.end() && below->starts_with(prefix)) {
    return true;
  }
  // As a link, ".config" could supply ".config/fish".
  return std::ranges::any_of(patterns_of(Rule::Runs), [&](const Pattern& pattern) {
    for (size_t slash = pattern.text.find('/'); slash != std::string_view::npos;
         slash = pattern.text.find('/', slash + 1)) {
      if (ends_like(path, pattern.text.substr(0, slash))) {
        return true;
      }
    }
    return false;
  });
}

void check_unprotected(const cell::WorkspacePolicy& policy) {
  for (const auto& path : policy.unprotect) {
    const bool is_dot_name = path.starts_with('.') && path.find('/') == std::string::npos;
    if (is_dot_name && !Guards::is_lead(path)) {
      std::vector<std::string> known{".git"};
      for (const Pattern& pattern : patterns_of(Rule::Runs)) {
        known.emplace_back(pattern.text);
      }
      throw common::InputError(
          common::concat("in the policy's unprotect, \"", path, "\" is not protected by default"),
          common::suggest(path, known));
    }
  }
}

}  // namespace workspace
