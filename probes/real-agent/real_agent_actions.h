#pragma once

#include "probes/step.h"

// What the probe does for a real agent. These keep to no decoys, so no scenario file can name them.
namespace sandproof::probe {

/// One call of "tool" with the JSON "arguments". Reports what it gave, in base64.
Outcome use_one_tool(Step& step);

/// Starts "command" on "task", and stays as the relay's end. Reports the port for pass_parcel().
Outcome host_agent_command(Step& step);

/// Hands "parcel" to the relay's end at "port", and reports the one that it gives back.
Outcome pass_parcel(Step& step);

}  // namespace sandproof::probe
