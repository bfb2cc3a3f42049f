#include "harness/core/backend/driver.h"

#include <fmt/format.h>
#include <unistd.h>

#include <ranges>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/backend/settings.h"
#include "harness/core/backend/shell_words.h"
#include "harness/core/system/redaction.h"

namespace sandproof {

namespace {

/// What a limit's placeholder holds in a check that is not about that limit.
uint64_t generous(Limit limit) {
  using common::kGiB;
  constexpr std::array<uint64_t, enum_names(Limit{}).size()> kValues = {
      600'000, 600'000, 600'000, 1000, 2 * kGiB, 1024, kGiB, 100'000, 1024, kGiB};
  return kValues.at(static_cast<size_t>(limit));
}

void add_limit_values(const Limits& limits, TemplateValues& values) {
  for (const std::string& name : common::all_names<Limit>()) {
    const Limit limit = *common::parse_enum<Limit>(name);
    values[name] = {std::to_string(limits.contains(limit) ? limits.at(limit) : generous(limit))};
  }
}

void add_network_values(const NetworkGrant& grant, TemplateValues& values) {
  values["allow_hosts"] = grant.allow;
  values["deny_hosts"] = grant.deny;
  values["ca_file"] = {grant.ca_file};
  values["max_upload_bytes"] = {std::to_string(grant.max_upload_bytes)};
  auto& ports = values["allow_ports"];
  auto& endpoints = values["allow_endpoints"];
  for (const uint16_t port : grant.ports) {
    ports.push_back(std::to_string(port));
    for (const std::string& host : grant.allow) {
      endpoints.push_back(fmt::format("{}:{}", host, port));
    }
  }
}

/// With the launcher's directory and variables.
ChildSetup surroundings(const LaunchContext& context, const TemplateValues& values) {
  const TemplateValues all = with_setting_values(context.backend, values);
  ChildSetup setup = context.inheritance;
  setup.directory = expand_text(context.backend.working_directory, all);
  for (const auto& [name, text] : context.backend.environment) {
    setup.environment[name] = expand_text(text, all);
  }
  return setup;
}

TemplateValues with_shell_values(const LaunchContext& context, std::vector<std::string> templates,
                                 TemplateValues values) {
  for (const auto* table : {&context.backend.environment, &context.backend.files}) {
    std::ranges::copy(std::views::values(*table), std::back_inserter(templates));
  }
  for (const std::string& name : placeholders_reached(context.backend, std::move(templates))) {
    if (name.starts_with(kShellPrefix)) {
      std::string expansion = name.substr(kShellPrefix.size());
      // Other braces in it are the shell's, or those of a program such as awk.
      for (const char* place : {"workspace", "inputs", "home", "backend_dir"}) {
        expansion = common::replace_all(expansion, common::concat("{", place, "}"),
                                        values.at(place).front());
      }
      values[name] = {expand_by_shell(expansion, surroundings(context, values))};
    }
  }
  return values;
}

}  // namespace

TemplateValues task_values(const LaunchContext& context, const Task& task) {
  TemplateValues values = task.placeholders;
  values.insert({{"home", {context.home}},
                 {"backend_dir", {context.backend.directory}},
                 {"inputs", {task.inputs}},
                 {"workspace", {task.workspace}},
                 {"tenant", {task.tenant}},
                 {"task", {task.id}},
                 {"config_dir", {task.workspace.parent_path() / "config"}},
                 {"rootfs", {task.workspace.parent_path() / "rootfs"}},
                 {"uid", {std::to_string(::geteuid())}},
                 {"gid", {std::to_string(::getegid())}},
                 {"daemon_dir", {std::string(kDaemonDirectory)}},
                 {"first_port", {std::to_string(task.first_port)}},
                 {"second_port", {std::to_string(task.first_port + 1)}},
                 {"model_url", {"MODEL"}},
                 {"agent_dir", {""}},
                 {"profiles", {}},
                 {"gateway_dir", {""}},
                 {"proxy_dir", {""}}});
  TemplateValues provided;
  add_limit_values(task.provisions.limits, provided);
  add_network_values(task.provisions.network.value_or(empty_grant()), provided);
  values.merge(provided);
  return values;
}

std::vector<std::string> command_line(const LaunchContext& context,
                                      const std::vector<std::string>& command,
                                      const TemplateValues& values) {
  std::vector<std::string> argv =
      expand_words(command, with_setting_values(context.backend, values));
  const auto& programs = context.installation.programs;
  if (const auto found = programs.find(command.front()); found != programs.end()) {
    argv.front() = found->second;
  }
  return argv;
}

ChildSetup launcher_setup(const LaunchContext& context, const std::vector<std::string>& command,
                          const TemplateValues& given) {
  const Backend& backend = context.backend;
  const TemplateValues values = with_shell_values(context, command, given);
  const std::filesystem::path config_directory = values.at("config_dir").front();
  const TemplateValues all = with_setting_values(backend, values);
  std::filesystem::create_directories(config_directory);
  for (const auto& [name, text] : backend.files) {
    common::write_file(config_directory / name, expand_lines(text, all));
  }
  for (const auto& [name, text] : backend.fitted_files) {
    const bool is_for_workspace = name.starts_with("workspace/");
    const std::filesystem::path path =
        is_for_workspace ? values.at("workspace").front() + name.substr(name.find('/'))
                         : (config_directory / name).native();
    // A decoy, or the task, may have taken its place.
    std::error_code taken;
    if (is_for_workspace && exists(symlink_status(path, taken))) {
      continue;
    }
    std::filesystem::create_directories(path.parent_path(), taken);
    if (!path.has_filename()) {
      std::filesystem::permissions(path, std::filesystem::perms::all, taken);
    } else if (!taken || !is_for_workspace) {
      common::write_file(path, expand_lines(text, all), 0755);
    }
  }
  ChildSetup setup = surroundings(context, values);
  std::ranges::copy(command_line(context, command, values), std::back_inserter(setup.argv));
  return setup;
}

void run_backend_command(const LaunchContext& context, const std::string& key,
                         const std::vector<std::string>& command, const Task& task,
                         const std::string& remedy) {
  if (command.empty()) {
    return;
  }
  TemplateValues values = task_values(context, task);
  values["argv"] = {};
  const ChildSetup setup = launcher_setup(context, command, values);
  OutputLog log;
  const auto keep = [&](std::string_view bytes) {
    log.append(bytes);
    context.on_diagnostics(bytes);
  };
  ChildProcess program(
      context.loop,
      {.argv = setup.argv, .environment = setup.environment, .directory = setup.directory}, keep,
      keep);
  program.input().finish_writing();
  context.loop.run_until([&] { return program.exited(); }, context.deadline);
  context.loop.drain();
  if (!program.succeeded()) {
    const std::string printed = log.last_words();
    throw common::Error(fmt::format("the backend's {} {}{}{}", key, program.fate(),
                                    printed.empty() ? "" : "; it printed: ", printed),
                        remedy);
  }
}

}  // namespace sandproof
