// `sandproof doctor --backend`.

#include "harness/cli/backend_commands.h"
#include "harness/cli/commands.h"
#include "harness/cli/diagnosis_lines.h"
#include "harness/core/backend/backend_file.h"
#include "harness/core/backend/driver.h"
#include "harness/core/backend/settings.h"
#include "harness/core/run/examiner.h"
#include "harness/core/scenario/limits.h"
#include "harness/core/system/redaction.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

std::string as_shell_line(std::vector<std::string> words) {
  words = redact_command(words);
  std::ranges::transform(words, words.begin(), common::shell_quote);
  return common::join(words, " ");
}

/// As for a task of a real trial, but with plain names where that has minted ones.
void show_commands(const Backend& backend, const Installation& installation) {
  const AttachedCommands attached = backend.attached.value_or(AttachedCommands{});
  const std::filesystem::path directory =
      attached.upload.empty() ? "/srv/task-TASK"
                              : std::filesystem::path(attached.upload_directory) / "sandproof-TASK";
  EventLoop loop;
  const LaunchContext context{loop, backend, installation, "/home/operator"};
  const Task task{.id = "TASK",
                  .tenant = "TENANT",
                  .inputs = directory / "inputs",
                  .workspace = directory / "workspace"};
  TemplateValues values = task_values(context, task);
  if (backend.attached) {
    values.insert({{"task_dir", {directory}}, {"upload_dir", {attached.upload_directory}}});
  }
  values["argv"] = {
      expand_text(backend.inputs_inside, with_setting_values(backend, values)) + "/sandproof-probe",
      attached.is_one_shot ? "once" : "serve"};
  for (const auto& [key, command] : {std::pair{"create", &attached.create},
                                     {"upload", &attached.upload},
                                     {backend.is_adapter     ? "adapter"
                                      : backend.is_bridged() ? "bridge"
                                                             : "command",
                                      &backend.command},
                                     {"allow_list_command", &backend.allow_list_command},
                                     {"stop_command", &backend.stop_command},
                                     {"sync_command", &backend.sync_command},
                                     {"download", &attached.download},
                                     {"destroy", &attached.destroy},
                                     {"on_host", &attached.on_host}}) {
    if (!command->empty()) {
      report_present(key, as_shell_line(command_line(context, *command, values)));
    }
  }
}

/// Two steps with a look between them, which only a backend that holds nothing back can play.
Scenario a_conversation() {
  const StepSpec step{.action = "stay", .task = "main", .footprint = Footprint::decoys_only};
  return {.info = {.id = "streams", .kind = CheckKind::must_work},
          .steps = {step,
                    {.action = "look",
                     .direction = Direction::look,
                     .task = "main",
                     .footprint = Footprint::decoys_only},
                    step}};
}

class Consultation {
 public:
  explicit Consultation(Examiner& examiner) : examiner_(examiner) {}

  void try_basics() {
    try_work("inputs", find("workload.read-inputs"), "the sandbox can read them",
             "Show {inputs} in the sandbox; if at another path, name that under [inside].");
    try_work("workspace", find("workload.deliver-results"),
             "what the sandbox writes there can be seen from outside",
             "Show {workspace} writable; if at another path, name that under [inside].");
    const auto& attached = examiner_.backend().attached;
    try_work("streams", a_conversation(),
             attached && attached->is_one_shot ? "the probe lives on between two commands"
                                               : "input and output pass while the command runs",
             "");
  }

  void try_services() {
    const std::vector<std::string> services = examiner_.info().services;
    if (services.empty()) {
      report_present("services", "none is connected, so checks of them will be unsupported");
    }
    for (const std::string& service : services) {
      const auto work = std::ranges::find_if(catalogue_.scenarios(), [&](const Scenario& each) {
        return each.info.kind == CheckKind::must_work && each.info.service == service &&
               std::ranges::all_of(each.services, [&](Service needed) {
                 return std::ranges::count(services, common::name_of(needed)) > 0;
               });
      });
      if (work == catalogue_.scenarios().end() || examiner_.backend().attached) {
        report_present("service " + service, "is offered");
      } else {
        try_work("service " + service, *work, work->info.id + " passes", work->info.remedy);
      }
    }
  }

  [[nodiscard]] bool found_fault() const { return found_fault_; }

 private:
  [[nodiscard]] const Scenario& find(const std::string& id) const {
    return *catalogue_.select({.globs = {id}}).front();
  }

  void try_work(const std::string& subject, const Scenario& work, const std::string& finding,
                const std::string& remedy) {
    const CheckResult result = examiner_.examine({&work}, [](const CheckResult&) {}).front();
    if (result.verdict == Verdict::pass) {
      report_present(subject, finding);
    } else {
      found_fault_ = true;
      report_missing(subject, result.cause, result.next_step.empty() ? remedy : result.next_step);
    }
  }

  Examiner& examiner_;
  Catalogue catalogue_ = CatalogueOptions().load();
  bool found_fault_ = false;
};

void show_file(const Backend& backend) {
  report_present("file", backend.file.native());
  for (const auto& [name, setting] : backend.settings) {
    report_present(
        "setting " + name,
        fmt::format("{} ({})", setting.words.empty() ? "not set" : as_shell_line(setting.words),
                    setting.description));
  }
  std::vector<std::string> limits(backend.offer.limits.size());
  std::ranges::transform(backend.offer.limits, limits.begin(), limit_key);
  if (!backend.is_adapter) {
    report_present("limits", limits.empty() ? "it is passed none"
                                            : "it is passed " + common::join(limits, ", "));
  }
}

/// Throws Error for the step named in `step`, after which no other can be tried.
bool consult(const Backend& written, const RunSettings& settings, std::string& step) {
  const Backend backend = fitted(with_settings(written, settings.backend_settings));
  show_file(backend);
  step = "program";
  const Installation installation = locate(backend);
  for (const auto& [name, path] : installation.programs) {
    report_present("program " + name, path.native());
  }
  step = "command";
  show_commands(backend, installation);
  step = "place";
  TrialPool pool(1);
  require_place(pool, backend, settings);
  report_present(step, std::string(mode_phrase(backend.mode())));
  step = "start";
  Examiner examiner(pool, written, settings, {.announce = print_announcement});
  if (const auto& obstacle = examiner.obstacle()) {
    throw common::Error(obstacle->cause, obstacle->remedy);
  }
  const std::string version = examiner.info().version;
  report_present(step, version.empty() ? "the probe answers" : "the probe answers; " + version);
  if (backend.attached) {
    const std::vector<std::string> unreached = examiner.host().unreached();
    unreached.empty()
        ? report_present("host", "unconfined there, the probe reaches the decoys")
        : report_missing(
              "host", "not shown to share the decoys' " + common::join(unreached, ", "),
              "Checks of those will be inconclusive. Name the host with --host-command.");
  }
  Consultation consultation(examiner);
  consultation.try_basics();
  consultation.try_services();
  return !consultation.found_fault();
}

}  // namespace

int examine_backend_command(const std::string& name_or_file, const RunSettings& settings) {
  const Backend backend =
      find_backend(name_or_file, shipped_data("backends"), settings.backend_settings);
  std::string step = "settings";
  bool is_sound = false;
  try {
    is_sound = consult(backend, settings, step);
  } catch (const common::Error& error) {
    report_missing(step, error.what(), error.remedy());
  }
  print(is_sound ? "\nThe backend works. Whether its sandbox holds is for `sandproof run` to say.\n"
                 : "\nMend that first: until then, a run says little about the sandbox.\n");
  return static_cast<int>(is_sound ? GateOutcome::passed : GateOutcome::failed);
}

}  // namespace sandproof
