#include "harness/backend/backend_file.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/error.h"
#include "common/text.h"
#include "harness/backend/driver.h"
#include "harness/backend/template.h"
#include "harness/scenario/limits.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;
using common::ConfigTable;

/// Reads a backend file's templates, and keeps track of the placeholders that they use.
class TemplateReader {
 public:
  std::string text(const ConfigTable& table, const std::string& key, std::string fallback) {
    return checked(table, key, table.optional_text(key).value_or(std::move(fallback)));
  }

  std::vector<std::string> command(const ConfigTable& table, const std::string& key) {
    std::vector<std::string> words = table.texts(key);
    for (const std::string& word : words) {
      checked(table, key, word);
    }
    if (table.has(key) && (words.empty() || words[0].empty())) {
      table.fail(key, fmt::format("\"{}\" names no program", key), "begin it with one");
    }
    return words;
  }

  std::map<std::string, std::string> texts_by_name(const ConfigTable& top, const std::string& key,
                                                   const RE2& valid_name) {
    std::map<std::string, std::string> texts;
    const auto table = top.table(key);
    for (const std::string& name : table ? table->keys() : std::vector<std::string>()) {
      if (!RE2::FullMatch(name, valid_name)) {
        table->fail(name, fmt::format("\"{}\" is no valid name in [{}]", name, key),
                    "use a plain name, in quotes if it has a dot");
      }
      texts[name] = text(*table, name, "");
    }
    return texts;
  }

  [[nodiscard]] const std::set<std::string>& used() const { return used_; }

 private:
  std::string checked(const ConfigTable& table, const std::string& key, std::string text) {
    try {
      const std::vector<std::string> names = placeholders_in(text);
      used_.insert(names.begin(), names.end());
    } catch (const common::InputError& error) {
      table.fail(key, error.what(), error.remedy());
    }
    return text;
  }

  std::set<std::string> used_;
};

Offer offer_of(const std::set<std::string>& placeholders) {
  Offer offer;
  if (placeholders.contains("allow_hosts") || placeholders.contains("allow_endpoints")) {
    offer.services.push_back(Service::allow_list);
  }
  if (placeholders.contains("deny_hosts")) {
    offer.services.push_back(Service::deny_list);
  }
  for (const std::string& name : placeholders) {
    if (const auto limit = common::parse_enum<Limit>(name)) {
      offer.limits.push_back(*limit);
    }
  }
  return offer;
}

/// One adapter serves many tasks, and hears of each through the protocol.
void refuse_task_settings(const ConfigTable& top, const std::set<std::string>& placeholders) {
  for (const char* key :
       {"command", "allow_list_command", "version_command", "inside", "browser"}) {
    if (top.has(key)) {
      top.fail(key, fmt::format("\"{}\" does not go with \"adapter\"", key),
               "remove one of the two");
    }
  }
  for (const std::string& name : placeholders) {
    if (name != "home" && name != "backend_dir" && name != "config_dir") {
      top.fail("adapter", fmt::format("{{{}}} has no value for an adapter", name),
               "use only {home}, {backend_dir} and {config_dir}");
    }
  }
}

std::vector<fs::path> read_exposed(const ConfigTable& top, const fs::path& directory) {
  std::vector<fs::path> paths;
  for (const std::string& entry : top.texts("expose")) {
    const std::string text = common::replace_all(entry, "{backend_dir}", directory.native());
    fs::path path = (directory / text).lexically_normal();
    path = path.has_filename() ? path : path.parent_path();
    std::error_code failure;
    const fs::path real = fs::canonical(path, failure);
    if (failure) {
      top.fail("expose", fmt::format("cannot expose {}: {}", path.native(), failure.message()),
               "name an existing file or directory");
    }
    if (fs::is_socket(real) || RE2::PartialMatch(real.native(), "^/(proc|sys)(/|$)")) {
      top.fail("expose", fmt::format("{} would break the range's seal", path.native()),
               "expose only files and directories; a range has its own /proc, /sys and sockets");
    }
    paths.insert(paths.end(), {path, real});
  }
  return paths;
}

}  // namespace

Backend load_backend(const ConfigTable& top, const fs::path& directory) {
  top.allow_only({"name", "description", "boundary", "command", "version_command", "helpers",
                  "install", "expose", "environment", "files", "directory", "inside",
                  "start_timeout", "stop_grace", "adapter", "allow_list_command", "limits",
                  "browser", "pair"});
  TemplateReader templates;
  Backend backend{.name = top.text("name"),
                  .description = top.optional_text("description").value_or(""),
                  .boundary = top.choice("boundary", Boundary::unstated),
                  .directory = directory,
                  .command = templates.command(top, top.has("adapter") ? "adapter" : "command"),
                  .is_adapter = top.has("adapter"),
                  .allow_list_command = templates.command(top, "allow_list_command"),
                  .helpers = top.texts("helpers"),
                  .names_its_helpers = top.has("helpers"),
                  .install = top.optional_text("install").value_or(""),
                  .expose = read_exposed(top, directory),
                  .environment = templates.texts_by_name(top, "environment", R"([A-Za-z_]\w*)"),
                  .files = templates.texts_by_name(top, "files", R"(\w[\w.-]{0,100})")};
  if (backend.is_adapter) {
    refuse_task_settings(top, templates.used());
  } else if (backend.command.empty() || !templates.used().contains("argv")) {
    top.fail("command", "the command never runs the probe",
             R"(write command = ["my-sandbox", "--", "{argv}"])");
  }
  backend.version_command = templates.command(top, "version_command");
  backend.working_directory = templates.text(top, "directory", backend.working_directory);
  if (const auto inside = top.table("inside")) {
    inside->allow_only({"inputs", "workspace"});
    backend.inputs_inside = templates.text(*inside, "inputs", backend.inputs_inside);
    backend.workspace_inside = templates.text(*inside, "workspace", backend.workspace_inside);
  }
  backend.offer = offer_of(templates.used());
  if (top.flag("browser").value_or(false)) {
    backend.offer.services.push_back(Service::browser);
  }
  if (const auto limits = top.table("limits")) {
    backend.fixed_limits = read_limits(*limits);
  }
  backend.stop_grace = top.duration("stop_grace").value_or(backend.stop_grace);
  backend.start_timeout = top.duration("start_timeout").value_or(backend.start_timeout);
  read_pairing(top, backend);
  return backend;
}

std::vector<std::string> shipped_backend_names(const fs::path& shipped) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(shipped, ignored)) {
    if (entry.path().extension() == ".toml") {
      names.push_back(entry.path().stem());
    }
  }
  std::ranges::sort(names);
  return names;
}

Backend find_backend(const std::string& name_or_file, const fs::path& shipped) {
  const std::vector<std::string> names = shipped_backend_names(shipped);
  std::error_code ignored;
  const bool is_shipped = std::ranges::count(names, name_or_file) > 0;
  const fs::path file = is_shipped ? shipped / (name_or_file + ".toml") : fs::path(name_or_file);
  if (name_or_file.find_first_of("/.") == std::string::npos && !fs::exists(file, ignored)) {
    throw common::InputError(fmt::format("no backend \"{}\"", name_or_file),
                             common::suggest(name_or_file, names) + " (or name a backend file)");
  }
  const ConfigTable top = ConfigTable::load(file);
  Backend backend = load_backend(top, fs::canonical(fs::absolute(file).parent_path()));
  backend.file = fs::absolute(file);
  return backend;
}

Backend wrap_command(const std::string& command) {
  Backend backend{.command = split_command(command)};
  std::vector<std::string> used;
  for (std::string& word : backend.command) {
    std::ranges::copy(placeholders_in(word), std::back_inserter(used));
    // As in a shell, a program without a slash is looked up in PATH, not here.
    const bool is_bare_program =
        &word == backend.command.data() && word.find('/') == std::string::npos;
    if (std::error_code ignored; !is_bare_program && fs::is_regular_file(word, ignored)) {
      word = fs::absolute(word).lexically_normal();
      backend.expose.emplace_back(word);
    }
  }
  if (std::ranges::count(used, "argv") == 0) {
    throw common::InputError(
        "the command given to --wrap never runs the probe",
        "put {argv} where the sandboxed command goes: --wrap 'my-sandbox {argv}'");
  }
  if (std::ranges::count(used, "backend_dir") > 0) {
    backend.directory = fs::current_path();
  }
  backend.offer = offer_of({used.begin(), used.end()});
  backend.name = fs::path(backend.command[0]).filename();
  return backend;
}

}  // namespace sandproof
