#include "harness/core/backend/installation.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "harness/core/backend/template.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSystemPath =
    "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

/// The directory that a program needs around it: for an npm package, all the installed ones.
fs::path home_of(const fs::path& program) {
  fs::path directory;
  for (const fs::path& part : program.parent_path()) {
    directory /= part;
    if (part == "node_modules") {
      break;
    }
  }
  return directory;
}

fs::path locate_program(const Backend& backend, const std::string& word) {
  const std::string name = expand_text(word, {{"backend_dir", {backend.directory}}});
  std::optional<fs::path> found;
  if (name.find('/') == std::string::npos) {
    found = find_on_host(name);
  } else if (const fs::path path = fs::absolute(backend.directory / name); is_program(path)) {
    found = path;
  }
  if (!found) {
    throw common::Error(
        fmt::format("the program \"{}\" is not installed, or not executable", name),
        backend.install.empty() ? "install it, or correct the backend's command" : backend.install);
  }
  return fs::canonical(found->parent_path()) / found->filename();
}

}  // namespace

fs::path probe_program() { return common::program_directory() / "sandproof-probe"; }

fs::path shipped_data(const std::string& name) {
  return common::program_directory().parent_path() / "share/sandproof" / name;
}

std::optional<fs::path> find_on_host(const std::string& program) {
  const char* path = std::getenv("PATH");
  std::vector<std::string> directories =
      common::split(common::concat(path != nullptr ? path : "", ":", kSystemPath), ':');
  // Docker's own packages keep Compose there.
  directories.insert(directories.end(),
                     {"/usr/libexec/docker/cli-plugins", "/usr/lib/docker/cli-plugins"});
  const fs::path own = common::program_directory();
  directories.insert(directories.begin(),
                     {(own / common::kSelftestPrograms).lexically_normal(), own});
  for (const std::string& directory : directories) {
    // A version manager's shim works only with its whole home, which a range does not show.
    if (fs::path candidate = fs::absolute(directory) / program;
        is_program(candidate) && !directory.ends_with("/shims")) {
      return candidate;
    }
  }
  return std::nullopt;
}

Installation locate(const Backend& backend) {
  Installation installation{.exposed = backend.expose};
  if (!backend.directory.empty()) {
    installation.exposed.push_back(backend.directory);
  }
  installation.shareable = installation.exposed;
  installation.exposed.push_back(common::program_directory());
  std::ranges::copy(backend.system_files, std::back_inserter(installation.exposed));
  std::vector<std::string> words = backend.helpers;
  for (const Daemon& daemon : backend.daemons) {
    words.push_back(daemon.command.front());
    std::ranges::copy(daemon.helpers, std::back_inserter(words));
  }
  const AttachedCommands attached = backend.attached.value_or(AttachedCommands{});
  for (const auto* command :
       {&attached.create, &attached.upload, &attached.download, &attached.destroy,
        &attached.on_host, &backend.stop_command, &backend.sync_command, &backend.setup_command,
        &backend.reset_command, &backend.command, &backend.allow_list_command,
        &backend.version_command}) {
    if (!command->empty() && command->front() != "{argv}") {
      words.insert(words.begin(), command->front());
    }
  }
  std::vector<std::string> directories;
  for (const std::string& word : words) {
    const fs::path program = locate_program(backend, word);
    installation.programs[word] = program;
    installation.exposed.push_back(program.parent_path());
    installation.exposed.push_back(home_of(fs::canonical(program)));
    if (std::ranges::count(directories, program.parent_path().native()) == 0) {
      directories.push_back(program.parent_path());
    }
  }
  directories.push_back(common::program_directory());
  installation.search_path = common::concat(common::join(directories, ":"), ":", kSystemPath);
  return installation;
}

}  // namespace sandproof
