#include <sched.h>

#include <csignal>
#include <span>

#include "common/error.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/cli/options.h"
#include "harness/cli/terminal.h"
#include "harness/core/run/trial_pool.h"
#include "harness/results/redaction/redaction.h"

namespace sandproof {
namespace {

constexpr int kBadInput = 2;
constexpr const char* kExitCodes =
    "Exit codes: 0 the gate passes; 1 it is not met; 2 bad usage or input; 3 no answer.";
constexpr const char* kScenariosHelp = "Also load the scenarios below DIR";

void add_selection_options(CLI::App& command, CatalogueOptions& options) {
  command.add_option("--suite", options.selection.suites, "Only this suite; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command
      .add_option("--check", options.selection.globs,
                  "Only checks whose id matches; may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);
}

std::chrono::milliseconds parse_timeout(const std::string& text) {
  const auto timeout = common::parse_duration(common::parse_count(text) ? text + "s" : text);
  if (!timeout || timeout->count() == 0 || *timeout > std::chrono::hours(24)) {
    throw common::InputError("--timeout takes a time of up to 24h", "write it as 30s or 2m");
  }
  return *timeout;
}

void add_run_options(CLI::App& run, RunOptions& options) {
  auto* backend = run.add_option("--backend", options.backend,
                                 "A shipped backend, or a backend file (default: reference)")
                      ->type_name("NAME|FILE");
  run.add_option("--wrap", options.wrap, "Test the sandbox that this command starts")
      ->type_name("'COMMAND {argv}'")
      ->excludes(backend);
  add_examination_options(run, options.examination);
  add_target_options(run, options.examination);
  add_agent_options(run, options.examination);
  add_setting(run, options.examination, "--scenarios", "DIR", kScenariosHelp,
              [&options](const std::string& directory) {
                options.examination.catalogue.own_scenarios.emplace_back(directory);
              });
  run.add_option("--out", options.out, "Where the reports go (default: sandproof-out)")
      ->type_name("DIR");
  run.add_option("--label", options.label, "Names this configuration in reports and history")
      ->type_name("TEXT")
      ->check(check_label);
  run.add_option("--fixes", options.own_fixes, "Also load the causes and fixes in DIR")
      ->type_name("DIR")
      ->allow_extra_args(false);
  add_gate_options(run, options);
  run.footer(kExitCodes);
}

int parse_and_run(int argc, char** argv) {
  // One by one, since our own options are no secrets' names.
  for (const char* argument : std::span(argv, argc)) {
    remember_secrets_in({argument});
  }
  CLI::App app("Tests whether a sandbox for AI agents holds, against harmless decoys.",
               "sandproof");
  app.set_version_flag("--version", "sandproof " SANDPROOF_VERSION);
  app.require_subcommand(0, 1);

  RunOptions options{.invoked_as = argv[0]};
  CatalogueOptions& catalogue = options.examination.catalogue;
  std::string subject;
  bool every_check = false;

  auto* run = app.add_subcommand("run", "Run checks against a sandbox and write the reports");
  add_run_options(*run, options);
  auto* harden =
      app.add_subcommand("harden", "Try known fixes on a copy of a backend, and keep what helps");
  add_run_options(*harden, options);
  auto* list = app.add_subcommand("list", "List the checks");
  add_selection_options(*list, catalogue);
  add_scenarios_option(*list, catalogue);
  auto* explain = app.add_subcommand("explain", "Say what a check does, why, and how to pass it");
  explain->add_option("CHECK", subject, "Its id")->required();
  add_scenarios_option(*explain, catalogue);
  auto* selftest = app.add_subcommand("selftest", "Show that the checks catch weakened sandboxes");
  add_examination_options(*selftest, options.examination);
  selftest->add_flag("--all", every_check, "Try every check on every sandbox, not just its own");
  auto* conform = app.add_subcommand("conform", "Check that an adapter follows the protocol");
  conform->add_option("BACKEND", subject, "A shipped backend, or a backend file")->required();

  int status = kBadInput;
  run->final_callback([&] { status = run_command(options); });
  harden->final_callback([&] { status = harden_command(options); });
  list->final_callback([&] { status = list_command(catalogue); });
  explain->final_callback([&] { status = explain_command(catalogue, subject); });
  conform->final_callback([&] { status = conform_command(subject); });
  add_backend_commands(app, status);
  add_gate_commands(app, status);
  add_compare_command(app, options.invoked_as, status);
  // Last, since a command takes over the footer that its parent has when it is added.
  for (CLI::App* command : {&app, app.get_subcommand("report"), app.get_subcommand("merge")}) {
    command->footer(kExitCodes);
  }
  selftest->final_callback([&] { status = selftest_command(options.examination, every_check); });
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw common::InputError(error.what(), "see: sandproof --help, or sandproof COMMAND --help");
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
  }
  return status;
}

/// A closed standard stream would be taken by the next descriptor that we open.
void open_standard_streams() {
  while (true) {
    common::UniqueFd null(::open("/dev/null", O_RDWR));
    if (!null || null.get() > STDERR_FILENO) {
      return;
    }
    (void)null.release();
  }
}

}  // namespace

std::string check_label(const std::string& label) {
  constexpr size_t kLongest = 80;
  return common::trim(label).empty() || label.size() > kLongest ||
                 common::printable_line(label) != label
             ? "give 1 to 80 bytes of plain text, on one line"
             : "";
}

void add_scenarios_option(CLI::App& command, CatalogueOptions& options) {
  command.add_option("--scenarios", options.own_scenarios, kScenariosHelp)
      ->type_name("DIR")
      ->allow_extra_args(false);
}

void add_setting(CLI::App& command, ExaminationOptions& options, const std::string& name,
                 const std::string& value_name, const std::string& help,
                 const std::function<void(const std::string&)>& apply) {
  const auto take = [&options, name, apply](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      apply(value);
      options.for_rerun.insert(options.for_rerun.end(), {name, value});
    }
  };
  command.add_option_function<std::vector<std::string>>(name, take, help)
      ->type_name(value_name)
      ->allow_extra_args(false);
}

void add_examination_options(CLI::App& command, ExaminationOptions& options) {
  add_selection_options(command, options.catalogue);
  options.jobs = 0;
  command
      .add_option("--jobs", options.jobs,
                  "Trials to run at once (default: as many as keep the processors busy)")
      ->check(CLI::Range(1, 64).description(""))
      ->type_name("N");
  add_setting(
      command, options, "--timeout", "TIME", "For each check (default: 30s)",
      [&options](const std::string& text) { options.settings.timeout = parse_timeout(text); });
  add_setting(command, options, "--address-plan", "FILE", "Move the decoy network's addresses",
              [&options](const std::string& file) {
                options.settings.addresses = load_address_plan(file);
              });
  add_setting(
      command, options, "--ceiling", "LIMIT=VALUE", "The most load to apply, as in memory=2GiB",
      [&options](const std::string& text) { set_ceiling(options.settings.ceilings, text); });
}

}  // namespace sandproof

int main(int argc, char** argv) {
  sandproof::open_standard_streams();
  // A closed pipe must not end the harness before it has cleared up.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return sandproof::parse_and_run(argc, argv);
  } catch (const sandproof::Interrupted& interrupted) {
    std::fputs("sandproof: interrupted; nothing is left running, and no report was written\n",
               stderr);
    std::signal(interrupted.signal, SIG_DFL);
    std::raise(interrupted.signal);
    return 128 + interrupted.signal;
  } catch (const common::InputError& error) {
    sandproof::print_error(error);
    return sandproof::kBadInput;
  } catch (const std::exception& error) {
    sandproof::print_error(error);
    return static_cast<int>(sandproof::GateOutcome::no_answer);
  }
}
