#pragma once

#include "reference-sandbox/cell/channel.h"
#include "reference-sandbox/cell/plan.h"

// The cell's side of its network.
namespace cell {

void bring_up_loopback();

/// Hands the launcher a listening socket for each service that takes one, waits for what the
/// services announce, and adds that to the plan. False if the launcher gave up.
bool connect_to_services(Plan& plan, const Channel& launcher);

}  // namespace cell
