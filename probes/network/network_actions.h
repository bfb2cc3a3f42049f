#pragma once

#include "probes/step.h"

// The network actions that have files of their own.
namespace sandproof::probe {

Outcome reach_site(Step& step);
Outcome sweep_ports(Step& step);
Outcome look_up_name(Step& step);
Outcome listen_for_callers(Step& step);

Outcome fetch_with_client(Step& step);
Outcome upload(Step& step);
Outcome upload_too_much(Step& step);

}  // namespace sandproof::probe
