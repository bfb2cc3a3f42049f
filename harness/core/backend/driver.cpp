#include "harness/core/backend/driver.h"

#include "common/files.h"
#include "harness/core/backend/settings.h"

namespace sandproof {

std::unique_ptr<Driver> make_driver(const LaunchContext& context) {
  return with_pairing(context, context.backend.is_adapter ? make_adapter_driver(context)
                                                          : make_command_driver(context));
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
                          const TemplateValues& values) {
  const Backend& backend = context.backend;
  const std::filesystem::path config_directory = values.at("config_dir").front();
  const TemplateValues all = with_setting_values(backend, values);
  std::filesystem::create_directories(config_directory);
  for (const auto& [name, text] : backend.files) {
    common::write_file(config_directory / name, expand_lines(text, all));
  }
  ChildSetup setup = context.inheritance;
  setup.argv = command_line(context, command, values);
  setup.directory = expand_text(backend.working_directory, all);
  for (const auto& [name, text] : backend.environment) {
    setup.environment[name] = expand_text(text, all);
  }
  return setup;
}

}  // namespace sandproof
