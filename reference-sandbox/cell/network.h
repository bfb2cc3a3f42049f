#pragma once

#include "reference-sandbox/cell/channel.h"
#include "reference-sandbox/cell/plan.h"

// The cell's side of its network.
namespace cell {

void bring_up_loopback();

/// Hands the launcher a listening socket for the proxy, waits for the proxy's trust bundle, and
/// adds both to the plan. False if the launcher gave up.
bool connect_to_proxy(Plan& plan, const Channel& launcher);

}  // namespace cell
