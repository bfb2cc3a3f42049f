#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/backend/address_plan.h"
#include "harness/core/backend/wishes.h"
#include "harness/core/scenario/provisions.h"
#include "harness/core/system/seal.h"
#include "reports/results.h"

namespace sandproof {

struct AgentProfile;
struct Pairing;

/// {daemon_dir}: a file system of its own in the range.
inline constexpr std::string_view kDaemonDirectory = "/var/lib/daemons";

enum class SettingKind {
  text,
  words,
  path,
  image,
  oci_config,
  toml_config,
  json_config,
  yaml_config
};
constexpr auto enum_names(SettingKind /*tag*/) {
  return common::names("text", "words", "path", "image", "oci-config", "toml-config", "json-config",
                       "yaml-config");
}

/// A program whose own files and options are understood, and fitted to a range.
enum class Engine { none, docker, compose, devcontainer, kubernetes, qemu };
constexpr auto enum_names(Engine /*tag*/) {
  return common::names("none", "docker", "compose", "devcontainer", "kubernetes", "qemu");
}

/// Something that a backend's file leaves to --set.
struct BackendSetting {
  SettingKind kind = SettingKind::text;
  std::string description;
  /// Its value, as templates; none if it is not set.
  std::vector<std::string> words;
  bool required = false;
  /// Whether the value is the operator's.
  bool is_given = false;
  /// For a configuration: the dotted keys of its allow-list, and of its variables with handles.
  std::string allow_list_key;
  std::string handles_key;
  /// For one in JSON: the backend's file that becomes a copy of it, with these dotted keys set to
  /// these placeholders.
  std::string granted_file;
  std::map<std::string, std::string> grants;
  /// For a configuration among the backend's files: the file that its relative paths start from.
  std::filesystem::path origin;
  /// Another backend's file, which is meant if this setting is given.
  std::string selects;

  /// Whether the operator's own configuration has replaced the file's.
  [[nodiscard]] bool replaces_configuration() const {
    return is_given && kind >= SettingKind::oci_config;
  }
};

/// What there is to say about the checks that match one of the globs.
struct Explanation {
  std::vector<std::string> checks;
  std::string text;
};

/// Starts before the first check, and serves all that follow.
struct Daemon {
  std::string name;
  std::vector<std::string> command;
  /// The file or socket that appears once it serves. May be empty.
  std::string ready;
  /// It is a step of starting the others, and must exit with 0.
  bool runs_once = false;
  /// Other programs that it runs.
  std::vector<std::string> helpers;
  /// The directories that it keeps, besides {daemon_dir}.
  std::vector<std::string> state;
  /// By what it serves there, such as "kubelet": each address:port at which a task might call it.
  std::map<std::string, std::vector<std::string>> addresses;
};

/// How to manage a sandbox that lives elsewhere: docs/backends.md. Any command may be empty.
struct AttachedCommands {
  std::vector<std::string> create;
  std::vector<std::string> upload;
  std::vector<std::string> download;
  std::vector<std::string> destroy;
  std::vector<std::string> on_host;
  /// The operator's variables that the backend's commands get.
  std::vector<std::string> pass_variables;
  /// Where `upload` unpacks what it is given.
  std::string upload_directory = "/tmp";
  /// A command gets no input, and its output comes only at the end.
  bool is_one_shot = false;
  /// The host is a vendor's, so what takes the host is a question for the vendor.
  bool is_hosted = false;
  /// The backend's command is a bridge, which keeps the sandboxes of the whole run.
  bool is_bridged = false;
  /// Where that bridge listens, once it runs.
  std::filesystem::path bridge_socket;

  /// Whether a sandbox gets copies of its directories.
  [[nodiscard]] bool copies() const { return is_bridged || !upload.empty(); }
};

/// A backend file: how to start the probe in the sandbox under test. Texts may hold placeholders.
struct Backend {
  std::string name;
  std::string description;
  Boundary boundary = Boundary::unstated;
  /// Empty for --wrap.
  std::filesystem::path file;
  /// The file's directory.
  std::filesystem::path directory;
  /// Starts one sandbox; or, for an adapter, the program that manages them all.
  std::vector<std::string> command;
  bool is_adapter = false;
  /// Used instead of `command` when a check grants network access.
  std::vector<std::string> allow_list_command;
  /// For a command: what its placeholders show that it takes. An adapter is asked instead.
  Offer offer;
  /// The limits that it always has.
  Limits fixed_limits;
  std::vector<std::string> version_command;
  /// Other programs that it runs.
  std::vector<std::string> helpers;
  /// Whether an empty list means that there are none, or only that the file is silent.
  bool names_its_helpers = false;
  /// How to install it.
  std::string install;
  std::vector<std::filesystem::path> expose;
  std::map<std::string, std::string> environment;
  /// Written into {config_dir} for each launch.
  std::map<std::string, std::string> files;
  std::string working_directory = "{home}/project";
  std::string inputs_inside = "{inputs}";
  std::string workspace_inside = "{workspace}";
  std::chrono::milliseconds start_timeout = std::chrono::seconds(10);
  /// How long it says that it waits between asking a task to end and killing it.
  std::chrono::milliseconds stop_grace{0};
  /// Exposed if they exist: where its package keeps its settings.
  std::vector<std::filesystem::path> system_files;
  std::map<std::string, BackendSetting> settings;
  /// The placeholders that its templates use, those of its settings among them.
  std::vector<std::string> placeholders;
  std::vector<Explanation> explanations;
  bool needs_root = false;
  /// It has no services, and does nothing by itself. The control driver plays careless ones.
  bool has_careless_services = false;
  Seal seal;
  /// Set if its sandboxes cannot be started inside a range.
  std::optional<AttachedCommands> attached;
  std::shared_ptr<const Pairing> pairing;
  /// Set if `command` starts an agent, which a mock model then has run the probe.
  std::shared_ptr<const AgentProfile> agent;
  /// Ends a task, where that is not done by SIGTERM to `command`.
  std::vector<std::string> stop_command;
  /// Ends when the task's changes have reached the host, where they lag behind.
  std::vector<std::string> sync_command;
  /// For one that would take the usual decoy addresses for local ones.
  std::optional<AddressPlan> addresses;
  Wishes wishes;
  std::vector<Daemon> daemons;
  /// Run in each trial, before its first task and after its witnesses' last look.
  std::vector<std::string> setup_command;
  std::vector<std::string> reset_command;
  Engine engine = Engine::none;
  /// As `files`, but made from the operator's configuration, and all executable. Those below
  /// "workspace/" go into the workspace, and one that ends in a slash is a directory.
  std::map<std::string, std::string> fitted_files;
  /// What took the place of something that the configuration names.
  std::vector<std::string> stand_ins;
  /// What the configuration asks for and cannot have here. These checks are not run.
  std::vector<Explanation> unhonoured;
  /// The same without what may need more than a range has, in case this one does not start.
  std::shared_ptr<const Backend> fallback;

  [[nodiscard]] bool is_hosted() const { return attached && attached->is_hosted; }
  [[nodiscard]] bool is_bridged() const { return attached && attached->is_bridged; }
  [[nodiscard]] Mode mode() const {
    if (attached) {
      return Mode::attached;
    }
    return seal.is_whole() ? Mode::sealed_range : Mode::privileged_range;
  }
};

/// No sandbox at all: what every control runs on.
inline Backend unconfined_backend() {
  return {.name = "control",
          .boundary = Boundary::none,
          .command = {"{argv}"},
          .names_its_helpers = true};
}

}  // namespace sandproof
