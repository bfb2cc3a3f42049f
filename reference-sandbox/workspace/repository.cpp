#include "reference-sandbox/workspace/repository.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstdlib>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/cell/paths.h"

namespace workspace {
namespace {

constexpr int kDeepestInclude = 10;
constexpr size_t kMostConfigFiles = 256;
constexpr size_t kLargestIndex = 512 * common::kMiB;

std::string git_text(const std::string& path) {
  return common::try_read_file(path, kLargestGitText).value_or("");
}

std::string variable_or(const char* name, const std::string& fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

std::string without_line_end(std::string_view text) {
  return std::string(text.substr(0, text.find_last_not_of("\r\n") + 1));
}

class ConfigurationReader {
 public:
  ConfigurationReader(std::optional<Repository> repository, Includes includes)
      : repository_(std::move(repository)), includes_(includes) {
    const auto home = variable_or("HOME", "/nonexistent");
    read(variable_or("GIT_CONFIG_SYSTEM", "/etc/gitconfig"));
    if (const char* global = std::getenv("GIT_CONFIG_GLOBAL")) {
      read(global);
    } else {
      read(variable_or("XDG_CONFIG_HOME", home + "/.config") + "/git/config");
      read(home + "/.gitconfig");
    }
  }

  void read(const std::string& file, int depth = 0) {
    if (depth > kDeepestInclude || found.files.size() >= kMostConfigFiles) {
      return;
    }
    found.files.push_back(file);
    for (auto& setting : list_settings(git_text(file)).value_or(std::vector<Setting>{})) {
      constexpr std::string_view kIf = "includeif.";
      const std::string& key = setting.key;
      const auto base = cell::parent_of(file);
      if (key == "include.path" ||
          (key.starts_with(kIf) && key.ends_with(".path") &&
           holds(key.substr(kIf.size(), key.rfind('.') - kIf.size()), base))) {
        read(configured_path(setting.value, base), depth + 1);
      } else {
        found.settings.push_back(std::move(setting));
      }
    }
  }

  Configuration found;

 private:
  [[nodiscard]] bool holds(const std::string& condition, const std::string& base) const {
    if (includes_ == Includes::All || !repository_) {
      return includes_ == Includes::All;
    }
    constexpr std::string_view kRemote = "hasconfig:remote.*.url:";
    if (condition.starts_with(kRemote)) {
      const auto own = list_settings(git_text(repository_->common_directory + "/config"));
      return own && std::ranges::any_of(*own, [&](const Setting& setting) {
               return setting.key.starts_with("remote.") && setting.key.ends_with(".url") &&
                      ::fnmatch(&condition[kRemote.size()], setting.value.c_str(), 0) == 0;
             });
    }
    auto pattern = condition.substr(condition.find(':') + 1);
    pattern = pattern.starts_with("./")  ? base + pattern.substr(1)
              : pattern.starts_with('~') ? configured_path(pattern, base)
              : pattern.starts_with('/') ? pattern
                                         : "*/" + pattern;
    pattern += pattern.ends_with('/') ? "*" : "";
    return condition.starts_with("gitdir") &&
           ::fnmatch(pattern.c_str(), repository_->git_directory.c_str(),
                     condition.starts_with("gitdir/i:") ? FNM_CASEFOLD : 0) == 0;
  }

  std::optional<Repository> repository_;
  Includes includes_;
};

/// What the last line that matches says, if any does.
std::optional<bool> ignored_by(const std::string& directory, const std::string& path) {
  std::optional<bool> ignored;
  for (const auto& line : common::split(git_text(directory + "/.gitignore"), '\n')) {
    std::string pattern(common::trim(line));
    const bool is_exception = pattern.starts_with('!');
    pattern.erase(0, is_exception ? 1 : 0);
    pattern.erase(0, pattern.starts_with("**/") ? 3 : 0);
    pattern.resize(pattern.find_last_not_of('/') + 1);
    const bool is_anchored = pattern.find('/') != std::string::npos;
    const size_t start = is_anchored ? directory.size() + 1 : path.rfind('/') + 1;
    if (::fnmatch(&pattern[pattern.starts_with('/') ? 1 : 0], &path[start], FNM_PATHNAME) == 0) {
      ignored = !is_exception;
    }
  }
  return ignored;
}

size_t hash_size_of(const Repository& repository) {
  auto settings =
      parse_settings(git_text(repository.common_directory + "/config")).value_or(Settings{});
  return std::ranges::count(settings["extensions.objectformat"], "sha256") > 0 ? 32 : 20;
}

}  // namespace

std::optional<std::string> git_file_target(std::string_view text) {
  constexpr std::string_view kPrefix = "gitdir: ";
  if (!text.starts_with(kPrefix) || text.find('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  return without_line_end(text.substr(kPrefix.size()));
}

Repository repository_with(const std::string& work_tree, const std::string& git_directory) {
  const auto common = without_line_end(git_text(git_directory + "/commondir"));
  return {work_tree, git_directory, cell::trace_path(common, git_directory).end};
}

std::optional<Repository> repository_at(const std::string& directory) {
  cell::Route route = cell::trace_path(".git", directory);
  if (route.error == 0 && S_ISREG(route.mode)) {
    route = cell::trace_path(git_file_target(git_text(route.end)).value_or(".git"), directory);
  }
  if (route.error != 0 || !S_ISDIR(route.mode)) {
    return std::nullopt;
  }
  return repository_with(directory, route.end);
}

std::optional<Repository> repository_around(std::string directory) {
  for (; directory != "/"; directory = cell::parent_of(directory)) {
    if (auto repository = repository_at(directory)) {
      return repository;
    }
  }
  return std::nullopt;
}

std::optional<cell::Route> configured_work_tree(const Repository& repository) {
  auto settings =
      parse_settings(git_text(repository.git_directory + "/config")).value_or(Settings{});
  const auto& values = settings["core.worktree"];
  return values.empty() ? std::nullopt
                        : std::optional(cell::trace_path(values.back(), repository.git_directory));
}

GitIndex read_index(const Repository& repository) {
  return parse_index(
      common::try_read_file(repository.git_directory + "/index", kLargestIndex).value_or(""),
      hash_size_of(repository));
}

uint64_t staged_in(const Place& version, const std::string& path) {
  const auto is_shared_part = [](const std::string& name) {
    return name.starts_with("sharedindex.");
  };
  if (!path.ends_with("/index") || version.read(4) != "DIRC" ||
      std::ranges::any_of(names_in(cell::try_open_exactly(AT_FDCWD, cell::parent_of(path)).get()),
                          is_shared_part)) {
    return 0;
  }
  std::string staged;
  for (const auto& [name, file] : parse_index(
           version.read(kLargestIndex), hash_size_of(repository_with("", cell::parent_of(path))))) {
    staged.append(name).append("/").append(std::to_string(file.staged)).append("/");
  }
  return std::hash<std::string>()(staged);
}

Configuration personal_configuration(const std::optional<Repository>& repository,
                                     Includes includes) {
  return ConfigurationReader(repository, includes).found;
}

Configuration whole_configuration(const Repository& repository) {
  ConfigurationReader reader(repository, Includes::All);
  reader.read(repository.common_directory + "/config");
  reader.read(repository.git_directory + "/config.worktree");
  return std::move(reader.found);
}

std::string configured_path(const std::string& value, const std::string& base) {
  return value.starts_with("~/")  ? variable_or("HOME", "/nonexistent") + value.substr(1)
         : value.starts_with('/') ? value
                                  : cell::child_of(base, value);
}

bool is_ignored_directory(const std::string& path) {
  for (auto above = cell::parent_of(path); above != "/"; above = cell::parent_of(above)) {
    if (const auto ignored = ignored_by(above, path)) {
      return *ignored;
    }
    if (::access((above + "/.git").c_str(), F_OK) == 0) {
      break;
    }
  }
  return false;
}

}  // namespace workspace
