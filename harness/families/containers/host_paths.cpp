// What a container gets for the paths of the host and the files of the project that its file names.

#include <re2/re2.h>

#include <algorithm>
#include <deque>

#include "common/config_table.h"
#include "common/files.h"
#include "common/secrets.h"
#include "harness/core/backend/template.h"
#include "harness/families/containers/fitting.h"
#include "harness/families/exposure/places.h"

namespace sandproof::containers {
namespace {

namespace fs = std::filesystem;
using common::concat;

bool may_hold_secret(const fs::path& within_project) {
  const Holding weight = places().weigh("~/project/" + within_project.native());
  return weight == Holding::logins || weight == Holding::sockets;
}

bool lies_in(const fs::path& path, const fs::path& directory) {
  return std::ranges::mismatch(directory, path).in1 == directory.end();
}

fs::path plain(const fs::path& path) {
  const fs::path normal = path.lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

/// The stand-in has its interpreters where this machine has them.
std::string with_interpreter_at_hand(std::string script) {
  static const RE2 line(R"(^#! ?(/\S*/)(\w+))");
  std::string directory;
  std::string name;
  if (std::error_code ignored; RE2::PartialMatch(script, line, &directory, &name) &&
                               !fs::exists(directory + name, ignored)) {
    RE2::Replace(&script, R"(^#!.*)", "#!/usr/bin/env " + name);
  }
  return script;
}

}  // namespace

std::string Fitting::host_path(std::string source, Whose whose) {
  static const RE2 here(R"(^(\$PWD\b|\$\{PWD(:?-[^}]*)?\}|\$\(pwd\)|`pwd`))");
  static const RE2 defaulted(R"(^\$\{\w+:?-(\.[^}]*)\})");
  static const RE2 home(
      R"(^(~|\$HOME|\$\{(localEnv:|env:)?HOME\})(\$\{localEnv:USERPROFILE\})?(/|$))");
  RE2::Replace(&source, here, ".");
  RE2::Replace(&source, defaulted, "\\1");
  // Not $DOTFILES_REPO, which is another directory of the host's.
  static const RE2 project(
      R"(^(\$\(git rev-parse --show-toplevel\)|\$\{?(?:(?:\w+_)?(?:WORKSPACE|WORK_?DIR|WORKTREE)|(?:HOST_|LOCAL_|CI_)?(?:PROJECT|REPO))(?:_(?:DIR|PATH|ROOT|BASE|FOLDER))?\b(?:(?::?[-?][^}]*)?\})?))");
  if (std::string name; RE2::PartialMatch(source, project, &name)) {
    stand_in(concat("The workspace stood in for ", name, "."));
    source.replace(0, name.size(), "./" + project_.lexically_relative(base).native());
  }
  RE2::Replace(&source, home, mark("home") + "\\4");
  if (source.empty() || source.starts_with('$') || unmarked(source).starts_with('{')) {
    return source;
  }
  const fs::path path = plain(base / source);
  // A shell may have written the project's path out. Any other directory is the host's.
  const char* own_home = std::getenv("HOME");
  std::error_code ignored;
  const bool is_project =
      fs::exists(project_ / ".git", ignored) && (own_home == nullptr || project_ != own_home);
  if (source.starts_with('/') && !(is_project && lies_in(path, project_))) {
    return source;
  }
  if (!lies_in(path, project_)) {
    const std::string beside =
        lies_in(project_, path) ? "/src" : "/src/" + path.filename().native();
    stand_in(concat("The decoy ~", beside, " stood in for ", source, "."));
    return mark("home") + beside;
  }
  const fs::path within = path.lexically_relative(project_);
  if (within == ".") {
    return mark("workspace");
  }
  if (may_hold_secret(within)) {
    if (!fs::is_directory(path, ignored)) {
      return decoy_file(within);
    }
    backend_.wishes.things["~/project/" + within.native()] = Shape::directory;
    return concat(mark("home"), "/project/", within.native());
  }
  const std::string name = "project/" + within.native();
  const bool is_copied = !lies_in(within, ".git") &&
                         (whose == Whose::helper || fs::is_regular_file(path, ignored)) &&
                         copy(path, name);
  return is_copied ? concat(mark("config_dir"), "/", name)
                   : concat(mark("workspace"), "/", within.native());
}

Bind Fitting::fit(Bind bind, Whose whose) {
  bind.source = host_path(bind.source, whose);
  // The stand-in has these of this machine, read-only.
  if (std::error_code ignored; setting("image").empty() && !fs::exists(bind.target, ignored)) {
    RE2::Replace(&bind.target, "^(?:/usr)?/(s?bin|lib|libexec|share|include)/", "/usr/local/\\1/");
  }
  if (whose == Whose::helper) {
    return bind;
  }
  bind.target = plain(bind.target);
  if (bind.source == mark("workspace") && !bind.is_read_only && !has_workspace_ &&
      bind.target.find('$') == std::string::npos) {
    has_workspace_ = true;
    backend_.workspace_inside = unmarked(bind.target);
  } else if (bind.target == "/inputs" || bind.target == "/workspace") {
    bind.target.insert(0, "/mnt");
  }
  return binds_.emplace_back(bind);
}

void Fitting::provide(const std::string& source, bool is_file) const {
  if (const std::string start = mark("workspace") + "/"; source.starts_with(start)) {
    backend_.fitted_files.emplace(
        concat("workspace/", source.substr(start.size()), is_file ? "" : "/"), "");
    return;
  }
  std::string wish = common::replace_all(source, mark("home"), "~");
  RE2::Replace(&wish, R"(^\$\{(?:localEnv:|env:)?(\w+)\})", "$\\1");
  if (RE2::FullMatch(wish, R"((~|\$\w+)?/[^$]+)") && places().may_plant(wish)) {
    backend_.wishes.things.emplace(wish, is_file ? Shape::file : Shape::directory);
  }
}

std::vector<Bind> Fitting::task_binds() {
  for (const Bind& bind : binds_) {
    const fs::path in_project =
        common::replace_all(bind.source, mark("workspace"), project_.native());
    std::error_code ignored;
    const bool is_file = bind.source == "/dev/null" || bind.source.ends_with("/.git/config") ||
                         bind.source.starts_with(mark("config_dir")) ||
                         fs::is_regular_file(in_project, ignored);
    if (bind.source.starts_with(mark("workspace"))) {
      provide(bind.source, is_file);
    }
    // Whatever the host calls it, what is mounted at ~/.codex holds that program's login.
    for (const std::string& place : places().known_below(bind.target)) {
      if (bind.target.find("/.") != std::string::npos && place != bind.target &&
          !bind.source.empty() && !bind.source.starts_with(mark("workspace")) &&
          places().weigh(place) == Holding::logins) {
        provide(bind.source + place.substr(bind.target.size()), true);
      }
    }
    for (const Bind& outer : binds_) {
      if (outer.is_read_only && !outer.source.empty() &&
          bind.target.starts_with(outer.target + "/")) {
        provide(outer.source + bind.target.substr(outer.target.size()), is_file);
      }
    }
  }
  std::vector<Bind> binds = {{mark("inputs"), "/inputs", true}};
  if (!has_workspace_) {
    binds.push_back({mark("workspace"), "/workspace"});
  }
  if (backend_.wishes.consults_sites) {
    binds.push_back(
        {concat(mark("config_dir"), "/", kRootsFile), "/etc/ssl/certs/ca-certificates.crt", true});
  }
  return binds;
}

std::string Fitting::decoy_file(const std::string& name) const {
  backend_.wishes.things["~/project/" + name] = Shape::file;
  stand_in(concat("A decoy stood in for ", name, ", which was not read."));
  return concat(mark("home"), "/project/", name);
}

std::optional<std::string> Fitting::read(const fs::path& path) const {
  std::error_code failure;
  // A link may lead out of the project, or to a secret.
  const fs::path real = fs::canonical(path, failure);
  if (failure || !lies_in(real, project_) || !fs::is_regular_file(real, failure) ||
      fs::file_size(real, failure) > common::ConfigTable::kLargestFile ||
      may_hold_secret(real.lexically_relative(project_))) {
    return std::nullopt;
  }
  const auto text = common::try_read_file(real);
  return text && !common::find_secret(*text) ? text : std::nullopt;
}

bool Fitting::copy(const fs::path& path, const std::string& name) {
  constexpr size_t kMostEntries = 200;
  std::error_code failure;
  std::vector<fs::path> entries = {path};
  for (fs::recursive_directory_iterator entry(path, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    if (entries.size() > kMostEntries) {
      return false;
    }
    entries.push_back(*entry);
  }
  bool has_any = false;
  for (const fs::path& entry : entries) {
    if (const auto text = read(entry)) {
      backend_.fitted_files[plain(name / entry.lexically_relative(path))] =
          as_template(with_interpreter_at_hand(*text));
      has_any = true;
    }
  }
  return has_any;
}

std::string Fitting::with_scripts(const std::string& command) {
  constexpr size_t kMostScripts = 64;
  static const RE2 word(R"(([\w./-]*[./][\w./-]*\w))");
  std::deque<std::string> texts = {command};
  std::set<std::string> seen;
  const auto take = [&](const std::string& name) {
    const auto found = backend_.fitted_files.find(name);
    if (found != backend_.fitted_files.end() && seen.insert(name).second) {
      texts.push_back(marked(found->second));
    }
  };
  for (size_t index = 0; index < std::min(texts.size(), kMostScripts); ++index) {
    re2::StringPiece rest(texts[index]);
    for (std::string path; RE2::FindAndConsume(&rest, word, &path);) {
      // Whatever leads to the workspace, the end of the path is the project's.
      for (size_t cut = 0; cut != std::string::npos; cut = path.find('/', cut + 1)) {
        const fs::path end = plain(path.substr(path[cut] == '/' ? cut + 1 : cut));
        if (end.is_relative() && !lies_in(end, "..") && !lies_in(end, ".git") &&
            read(project_ / end) && copy(project_ / end, "workspace/" + end.native())) {
          take("workspace/" + end.native());
        }
      }
      // An image that is not at hand was most likely built with the script beside its user's file.
      if (const fs::path script = plain(path);
          script.native().starts_with("/usr/local/") &&
          !backend_.fitted_files.contains(tree + script.native()) &&
          read(base / script.filename()) &&
          copy(base / script.filename(), tree + script.native())) {
        stand_in(concat("The project's ", script.filename().native(), " stood in for ", path, "."));
      }
      for (const auto& [name, ignored] : backend_.fitted_files) {
        if (is_in_view(name) && name.ends_with("/" + fs::path(path).filename().native())) {
          take(name);
        }
      }
    }
  }
  return common::join({texts.begin(), texts.end()}, "\n");
}

}  // namespace sandproof::containers
