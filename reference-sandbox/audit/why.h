#pragma once

#include "reference-sandbox/service/command_line.h"

namespace audit {

/// `sandcell why`, given the words after that. Returns the exit status.
int why_command(service::Words words);

}  // namespace audit
