#pragma once

#include <string>
#include <vector>

#include "reference-sandbox/weakened/flawed_steps.h"

namespace weakened {

/// Damages a sound launch. Each flaw is NAME or NAME=VALUE, and has passed check_flaws().
void apply_flaws(cell::Plan& plan, FlawedSteps& steps, const std::vector<std::string>& flaws);

/// Throws InputError for an unknown flaw, or one that lacks its value.
void check_flaws(const std::vector<std::string>& flaws);

/// One line for each flaw.
std::string list_flaws();

}  // namespace weakened
