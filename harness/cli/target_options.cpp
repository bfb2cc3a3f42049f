#include <netinet/in.h>

#include "common/socket_address.h"
#include "common/text.h"
#include "harness/cli/backend_commands.h"
#include "harness/cli/options.h"
#include "harness/core/backend/settings.h"
#include "harness/core/backend/shell_words.h"

namespace sandproof {
namespace {

std::vector<std::string> parse_host_command(const std::string& text) {
  std::vector<std::string> words = split_command(text);
  const auto program = words.empty() ? std::nullopt
                       : words.front().find('/') == std::string::npos
                           ? find_on_host(words.front())
                           : std::optional(std::filesystem::absolute(words.front()));
  if (!program || ::access(program->c_str(), X_OK) != 0) {
    throw common::InputError("--host-command does not begin with a program of this machine",
                             "write it as 'ssh USER@HOST', or as 'sh -c' for this machine");
  }
  words.front() = *program;
  return words;
}

/// Only an address that can be bound here will do, so no decoy is ever somebody else's server.
std::string parse_decoy_address(const std::string& text) {
  const auto address = common::SocketAddress::ip(text);
  const std::string remedy = "give one numeric address of this machine, such as 127.0.0.1";
  if (!address || address->ip_bytes().find_first_not_of('\0') == std::string_view::npos) {
    throw common::InputError("--decoy-address is not the address of one machine", remedy);
  }
  const common::UniqueFd socket(::socket(address->family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::bind(socket.get(), address->get(), address->size()) != 0) {
    throw common::InputError("--decoy-address " + text + " is not this machine's", remedy);
  }
  return address->ip_text();
}

std::string parse_directory_there(const std::string& option, const std::string& text) {
  if (!text.starts_with('/') || text.find('\n') != std::string::npos) {
    throw common::InputError(option + " takes an absolute path, on one line", "begin it with /");
  }
  const std::filesystem::path path = std::filesystem::path(text).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

void add_attached_options(CLI::App& command, ExaminationOptions& options) {
  const auto add = [&](const std::string& name, const std::string& value_name,
                       const std::string& help,
                       const std::function<void(AttachedSettings&, const std::string&)>& apply) {
    add_setting(command, options, name, value_name, "Attached: " + help,
                [&attached = options.settings.attached, apply](const std::string& text) {
                  attached.is_given = true;
                  apply(attached, text);
                });
  };
  add("--host-command", "'COMMAND'", "runs a line of shell on the sandbox's host",
      [](AttachedSettings& attached, const std::string& text) {
        attached.host_command = parse_host_command(text);
      });
  add("--decoy-address", "ADDRESS", "where decoy servers listen (default: 127.0.0.1)",
      [](AttachedSettings& attached, const std::string& text) {
        attached.decoy_address = parse_decoy_address(text);
      });
  add("--decoy-directory", "DIR", "where on the host decoys go (default: the home)",
      [](AttachedSettings& attached, const std::string& text) {
        attached.decoy_directory = parse_directory_there("--decoy-directory", text);
      });
  add("--markers-in", "DIR", "the probe may leave markers below DIR; may be repeated",
      [](AttachedSettings& attached, const std::string& text) {
        attached.marker_directories.push_back(parse_directory_there("--markers-in", text));
      });
  add("--limit", "LIMIT=VALUE", "a limit that the sandbox is said to have; may be repeated",
      [](AttachedSettings& attached, const std::string& text) {
        try {
          set_ceiling(attached.limits, text);
        } catch (const common::InputError& error) {
          throw common::InputError(common::replace_all(error.what(), "--ceiling", "--limit"),
                                   common::replace_all(error.remedy(), "--ceiling", "--limit"));
        }
      });
  command.add_flag_callback(
      "--allow-load",
      [&options] {
        options.settings.attached.is_given = true;
        options.settings.attached.allows_load = true;
        options.for_rerun.emplace_back("--allow-load");
      },
      "Attached: loads may go past the stated limits, there and in the control");
}

void add_doctor_command(CLI::App& app, int& status) {
  struct DoctorOptions {
    std::optional<std::string> backend;
    ExaminationOptions examination;
  };
  const auto options = std::make_shared<DoctorOptions>();
  auto* doctor = app.add_subcommand("doctor", "Say what this machine lacks, and how to supply it");
  doctor->add_option("--backend", options->backend, "Try this backend step by step instead")
      ->type_name("NAME|FILE");
  add_target_options(*doctor, options->examination);
  doctor->final_callback([options, &status] {
    if (!options->backend && !options->examination.for_rerun.empty()) {
      throw common::InputError(options->examination.for_rerun.front() + " is about one backend",
                               "name it with --backend");
    }
    status = options->backend
                 ? examine_backend_command(*options->backend, options->examination.settings)
                 : doctor_command();
  });
}

void add_init_command(CLI::App& app, int& status) {
  struct InitOptions {
    std::filesystem::path file = "sandproof-backend.toml";
    bool attached = false;
  };
  const auto options = std::make_shared<InitOptions>();
  auto* init = app.add_subcommand("init", "Write a starter backend file");
  init->add_option("FILE", options->file, "Where (default: sandproof-backend.toml)")->type_name("");
  init->add_flag("--attached", options->attached, "For a sandbox that lives elsewhere");
  init->final_callback([options, &status] {
    status = init_command(options->file, options->attached ? Starter::attached : Starter::command);
  });
}

}  // namespace

void add_target_options(CLI::App& command, ExaminationOptions& options) {
  add_setting(command, options, "--set", "NAME=VALUE", "A setting that the backend's file declares",
              [&options](const std::string& text) {
                options.settings.backend_settings.push_back(parse_assignment(text));
              });
  command.add_flag_callback(
      "--allow-privileged",
      [&options] {
        options.settings.allow_privileged = true;
        options.for_rerun.emplace_back("--allow-privileged");
      },
      "Let a backend have real root, or no PID namespace, if its file asks");
  add_attached_options(command, options);
}

void add_backend_commands(CLI::App& app, int& status) {
  add_doctor_command(app, status);
  add_init_command(app, status);
}

}  // namespace sandproof
