#include "harness/cli/commands.h"

namespace sandproof {

int conform_command(const std::string& /*backend*/) { return 3; }

}  // namespace sandproof
