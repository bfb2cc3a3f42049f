#include "harness/cli/options.h"

namespace sandproof {

void add_compare_command(CLI::App& /*app*/, const std::string& /*invoked_as*/, int& /*status*/) {}

void add_agent_options(CLI::App& /*run*/, ExaminationOptions& /*options*/) {}

}  // namespace sandproof
