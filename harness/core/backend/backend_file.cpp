#include "harness/core/backend/backend_file.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/error.h"
#include "common/text.h"
#include "harness/core/backend/agent_profile.h"
#include "harness/core/backend/driver.h"
#include "harness/core/backend/pairing.h"
#include "harness/core/backend/settings.h"
#include "harness/core/backend/shell_words.h"
#include "harness/core/backend/template.h"
#include "harness/core/backend/template_reader.h"
#include "harness/core/scenario/limits.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;
using common::ConfigTable;

/// The key that names the backend's program.
std::string program_key(const ConfigTable& top) {
  return top.has("adapter") ? "adapter" : top.has("bridge") ? "bridge" : "command";
}

/// One adapter or bridge serves many tasks, and hears of each through the protocol.
void refuse_task_settings(const ConfigTable& top, const std::set<std::string>& placeholders) {
  const std::string program = program_key(top);
  for (const char* key : {"bridge", "command", "allow_list_command", "version_command",
                          "stop_command", "sync_command", "inside", "browser"}) {
    if (top.has(key) && key != program) {
      top.fail(key, fmt::format("\"{}\" does not go with \"{}\"", key, program),
               "remove one of the two");
    }
  }
  for (const std::string& name : placeholders) {
    if (name != "home" && name != "backend_dir" && name != "config_dir" &&
        !name.starts_with(kSettingPrefix)) {
      top.fail(program,
               fmt::format("{{{}}} has no value for {}", name,
                           program == "bridge" ? "a bridge" : "an adapter"),
               "use only {home}, {backend_dir}, {config_dir} and settings");
    }
  }
}

std::vector<fs::path> read_exposed(const ConfigTable& top, const fs::path& directory) {
  std::vector<fs::path> paths;
  for (const std::string& entry : top.texts("expose")) {
    const std::string text = common::replace_all(entry, "{backend_dir}", directory.native());
    fs::path path = (directory / text).lexically_normal();
    path = path.has_filename() ? path : path.parent_path();
    try {
      paths.insert(paths.end(), {path, exposable(path)});
    } catch (const common::InputError& error) {
      top.fail("expose", error.what(), error.remedy());
    }
  }
  return paths;
}

std::vector<fs::path> read_system_files(const ConfigTable& top) {
  std::vector<fs::path> paths;
  for (const std::string& entry : top.texts("system_files")) {
    const fs::path path = fs::path(entry).lexically_normal();
    if (!RE2::FullMatch(path.native(), "/(etc|opt|var/lib)/.*[^/]")) {
      top.fail("system_files", fmt::format("\"{}\" is not where a package keeps settings", entry),
               "name something below /etc, /opt or /var/lib, or use expose");
    }
    paths.push_back(path);
  }
  return paths;
}

enum class Need { root, real_root, no_pid_namespace };
constexpr auto enum_names(Need /*tag*/) {
  return common::names("root", "real-root", "no-pid-namespace");
}

void read_needs(const ConfigTable& top, Backend& backend) {
  for (const std::string& name : top.texts("needs")) {
    const auto need = top.to_enum<Need>("needs", name);
    backend.needs_root = true;
    backend.seal.user_namespace = backend.seal.user_namespace && need != Need::real_root;
    backend.seal.pid_namespace = backend.seal.pid_namespace && need != Need::no_pid_namespace;
  }
}

std::vector<Explanation> read_explanations(const ConfigTable& top) {
  std::vector<Explanation> explanations;
  for (const ConfigTable& table : top.tables("explanation")) {
    table.allow_only({"checks", "text"});
    if (table.texts("checks").empty()) {
      table.fail("checks", "the explanation is for no check", R"(write checks = ["host.*"])");
    }
    explanations.push_back({table.texts("checks"), std::string(common::trim(table.text("text")))});
  }
  return explanations;
}

std::optional<AttachedCommands> read_attached(const ConfigTable& top, TemplateReader& templates) {
  const auto table = top.table("attached");
  if (!table && top.has("bridge")) {
    top.fail("bridge", "a bridge's sandboxes live elsewhere", "add the table [attached]");
  }
  if (!table) {
    return std::nullopt;
  }
  for (const char* key : {"needs", "expose", "system_files", "pair", "daemon", "engine",
                          "setup_command", "reset_command"}) {
    if (top.has(key)) {
      top.fail(key, fmt::format("\"{}\" is about a range, and [attached] has none", key),
               "remove one of the two");
    }
  }
  table->allow_only(program_key(top) != "command"
                        ? std::vector<std::string>{"pass_variables", "hosted"}
                        : std::vector<std::string>{"create", "upload", "download", "destroy",
                                                   "on_host", "pass_variables", "upload_directory",
                                                   "one_shot", "hosted"});
  AttachedCommands commands{.create = templates.command(*table, "create"),
                            .upload = templates.command(*table, "upload"),
                            .download = templates.command(*table, "download"),
                            .destroy = templates.command(*table, "destroy"),
                            .pass_variables = table->texts("pass_variables"),
                            .is_one_shot = table->flag("one_shot").value_or(top.has("bridge")),
                            .is_hosted = table->flag("hosted").value_or(false),
                            .is_bridged = top.has("bridge")};
  // Its {argv} does not count as running the probe in the sandbox.
  commands.on_host = TemplateReader(templates).command(*table, "on_host");
  commands.upload_directory =
      table->optional_text("upload_directory").value_or(commands.upload_directory);
  if (!commands.upload_directory.starts_with('/')) {
    table->fail("upload_directory", "the directory is not absolute", "begin it with /");
  }
  if (commands.destroy.empty() && !(commands.create.empty() && commands.upload.empty())) {
    table->fail("destroy", "nothing removes what is created or uploaded", "add a destroy command");
  }
  if (commands.upload.empty() && !commands.download.empty()) {
    table->fail("download", "there is nothing to download without an upload",
                "add upload, or remove download");
  }
  if (commands.is_one_shot && !commands.copies()) {
    table->fail("one_shot", "nothing carries the probe's instructions to the sandbox",
                "add an upload command");
  }
  if (commands.is_one_shot && top.has("stop_command")) {
    top.fail("stop_command", "in one-shot mode, destroy ends a task", "remove it");
  }
  if (commands.is_one_shot &&
      common::join(commands.create, " ").find("{argv") != std::string::npos) {
    table->fail("create", "in one-shot mode, several commands run in one sandbox",
                "use {argv} only in command");
  }
  return commands;
}

std::vector<Daemon> read_daemons(const ConfigTable& top, TemplateReader templates) {
  std::vector<Daemon> daemons;
  for (const ConfigTable& table : top.tables("daemon")) {
    table.allow_only({"name", "command", "ready", "once", "helpers", "state", "addresses"});
    Daemon daemon{.name = table.text("name"),
                  .command = templates.command(table, "command"),
                  .ready = templates.text(table, "ready", ""),
                  .runs_once = table.flag("once").value_or(false),
                  .helpers = table.texts("helpers"),
                  .state = table.texts("state")};
    if (daemon.command.empty()) {
      table.fail("command", "the daemon has no command", R"(write command = ["my-daemon"])");
    }
    for (const std::string& path : daemon.state) {
      if (!RE2::FullMatch(path, R"((/[\w-][\w.-]*){2,})")) {
        table.fail("state", fmt::format("\"{}\" is no directory of its own", path),
                   "name one such as /run/my-daemon");
      }
    }
    const auto addresses = table.table("addresses");
    for (const std::string& role : addresses ? addresses->keys() : std::vector<std::string>()) {
      daemon.addresses[role] = addresses->texts(role);
      for (const std::string& address : daemon.addresses[role]) {
        if (!RE2::FullMatch(address, R"((\d{1,3}\.){3}\d{1,3}:\d{1,5})")) {
          addresses->fail(role, fmt::format("\"{}\" is no address and port", address),
                          "write it as 10.88.0.1:10250");
        }
      }
    }
    daemons.push_back(std::move(daemon));
  }
  return daemons;
}

}  // namespace

fs::path exposable(const fs::path& path) {
  std::error_code failure;
  fs::path real = fs::canonical(path, failure);
  if (failure) {
    throw common::InputError(fmt::format("cannot expose {}: {}", path.native(), failure.message()),
                             "name an existing file or directory");
  }
  if (fs::is_socket(real) || RE2::PartialMatch(real.native(), "^/(proc|sys)(/|$)")) {
    throw common::InputError(
        fmt::format("{} would break the range's seal", path.native()),
        "expose only files and directories; a range has its own /proc, /sys and sockets");
  }
  return real;
}

static void refuse_unknown_keys(const ConfigTable& top) {
  top.allow_only({"name",
                  "description",
                  "boundary",
                  "command",
                  "version_command",
                  "helpers",
                  "install",
                  "expose",
                  "environment",
                  "files",
                  "directory",
                  "inside",
                  "start_timeout",
                  "stop_grace",
                  "adapter",
                  "bridge",
                  "agent",
                  "allow_list_command",
                  "allow_list",
                  "handles",
                  "limits",
                  "browser",
                  "pair",
                  "settings",
                  "needs",
                  "system_files",
                  "stop_command",
                  "sync_command",
                  "explanation",
                  "addresses",
                  "daemon",
                  "engine",
                  "setup_command",
                  "reset_command",
                  "attached"});
}

Backend load_backend(const ConfigTable& top, const fs::path& directory) {
  refuse_unknown_keys(top);
  const auto settings = read_settings(top);
  TemplateReader templates(settings);
  Backend backend{.name = top.text("name"),
                  .description = top.optional_text("description").value_or(""),
                  .boundary = top.choice("boundary", Boundary::unstated),
                  .directory = directory,
                  .command = templates.command(top, program_key(top)),
                  .is_adapter = top.has("adapter"),
                  .allow_list_command = templates.command(top, "allow_list_command"),
                  .helpers = top.texts("helpers"),
                  .names_its_helpers = top.has("helpers"),
                  .install = top.optional_text("install").value_or(""),
                  .expose = read_exposed(top, directory),
                  .environment = templates.texts_by_name(top, "environment", R"([A-Za-z_]\w*)"),
                  .files = templates.texts_by_name(top, "files", R"(\w[\w.-]{0,100})")};
  backend.settings = settings;
  backend.attached = read_attached(top, templates);
  read_agent(top, templates, backend);
  if (backend.is_adapter || backend.is_bridged()) {
    refuse_task_settings(top, templates.used());
  } else if (backend.command.empty() || !templates.used().contains("argv")) {
    top.fail("command", "the command never runs the probe",
             R"(write command = ["my-sandbox", "--", "{argv}"])");
  }
  backend.version_command = templates.command(top, "version_command");
  backend.sync_command = templates.command(top, "sync_command");
  backend.stop_command = templates.command(top, "stop_command");
  backend.working_directory =
      templates.text(top, "directory", backend.attached ? "/" : backend.working_directory);
  if (const auto inside = top.table("inside")) {
    inside->allow_only({"inputs", "workspace"});
    backend.inputs_inside = templates.text(*inside, "inputs", backend.inputs_inside);
    backend.workspace_inside = templates.text(*inside, "workspace", backend.workspace_inside);
  }
  backend.setup_command = templates.command(top, "setup_command");
  backend.reset_command = templates.command(top, "reset_command");
  backend.daemons = read_daemons(top, templates);
  backend.engine = top.choice("engine", Engine::none);
  note_placeholders(backend);
  read_needs(top, backend);
  if (!backend.daemons.empty() && !backend.seal.is_whole()) {
    top.fail("needs", "daemons run only in a sealed range", R"(write needs = ["root"])");
  }
  if (const auto addresses = top.table("addresses")) {
    addresses->allow_only({"public", "public_v6"});
    backend.addresses = read_address_plan(*addresses);
  }
  backend.system_files = read_system_files(top);
  backend.explanations = read_explanations(top);
  backend.wishes = {.allow_list = top.texts("allow_list"),
                    .states_list = top.has("allow_list"),
                    .handles = top.texts("handles")};
  backend.offer.syncs = !backend.sync_command.empty();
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

Backend find_backend(const std::string& name_or_file, const fs::path& shipped,
                     const SettingAssignments& assignments) {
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
  for (const auto& [key, value] : assignments) {
    const auto setting = backend.settings.find(setting_name_in(key, backend).value_or(""));
    if (setting != backend.settings.end() && !setting->second.selects.empty()) {
      return find_backend(backend.directory / setting->second.selects, shipped);
    }
  }
  return backend;
}

Backend wrap_command(const std::string& command) {
  Backend backend{.command = split_into_templates(command)};
  if (!backend.command.empty()) {
    backend.command.front() = split_command(command).front();  // The program is the real host's.
  }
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
  note_placeholders(backend);
  backend.name = fs::path(backend.command[0]).filename();
  return backend;
}

}  // namespace sandproof
