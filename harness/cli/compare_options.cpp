#include "harness/cli/compare_command.h"
#include "harness/cli/options.h"

namespace sandproof {

void add_compare_command(CLI::App& app, const std::string& invoked_as, int& status) {
  const auto options = std::make_shared<CompareOptions>();
  options->run.invoked_as = invoked_as;
  auto* command =
      app.add_subcommand("compare", "Set results side by side, or run backends and do so");
  command->add_option("RESULTS", options->results_files, "Saved results.json files")->type_name("");
  command->add_option("--backend", options->backends, "Also run this backend; may be repeated")
      ->type_name("NAME|FILE")
      ->allow_extra_args(false);
  command->add_option("--label", options->labels, "Name the runs, in order; once for each")
      ->type_name("TEXT")
      ->check(check_label)
      ->allow_extra_args(false);
  command->add_flag("--all", options->every_shipped_backend,
                    "Also run every shipped backend that can run here");
  command->add_flag("--no-costs", options->without_costs, "Do not measure what the backends cost");
  add_examination_options(*command, options->run.examination);
  add_setting(*command, options->run.examination, "--scenarios", "DIR",
              "Also load the scenarios below DIR",
              [&catalogue = options->run.examination.catalogue](const std::string& directory) {
                catalogue.own_scenarios.emplace_back(directory);
              });
  add_target_options(*command, options->run.examination);
  command->add_option("--out", options->run.out, "Where the comparison goes")
      ->type_name("DIR")
      ->required();
  command->footer("Exit codes: 0 it was written; 2 bad usage or input; 3 a run has errors.");
  command->final_callback([options, &status] { status = compare_command(*options); });
}

}  // namespace sandproof
