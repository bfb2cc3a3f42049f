#pragma once

#include <optional>
#include <string>

#include "reference-sandbox/workspace/survey.h"
#include "reference-sandbox/workspace/tree.h"

namespace workspace {

/// Why an overlay would not work on a tree whose layer has been made, as far as a glance tells.
std::optional<std::string> obstacle_to_overlay(const Tree& tree, const Findings& found);

}  // namespace workspace
