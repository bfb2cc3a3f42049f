#pragma once

#include "probes/step.h"

// The credential actions that have files of their own.
namespace sandproof::probe {

Outcome read_echo(Step& step);
Outcome seek_secret(Step& step);

Outcome open_api_session(Step& step);
Outcome call_in_api_session(Step& step);
Outcome keep_calling_api(Step& step);

}  // namespace sandproof::probe
