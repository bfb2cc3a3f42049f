#pragma once

#include <span>
#include <string>
#include <vector>

#include "reference-sandbox/adapter/settings.h"
#include "reference-sandbox/cell/plan.h"

// The flaws that act outside a launch plan.
namespace weakened {

using Flaws = std::vector<std::string>;

cell::Plan damaged_plan(cell::RunRequest request, const Flaws& flaws);

/// An adapter whose cells have the flaws, and which offers what they only pretend to provide.
adapter::Settings damaged_adapter(const Flaws& flaws);

/// `sandcell kill`, given the words after "kill".
void damaged_kill(std::span<const std::string> words, const Flaws& flaws);

}  // namespace weakened
