#include "harness/cli/options.h"

namespace sandproof {

void add_target_options(CLI::App& /*command*/, ExaminationOptions& /*options*/) {}

void add_backend_commands(CLI::App& app, int& status) {
  app.add_subcommand("doctor", "Say what this machine lacks, and how to supply it")
      ->final_callback([&] { status = doctor_command(); });
}

}  // namespace sandproof
