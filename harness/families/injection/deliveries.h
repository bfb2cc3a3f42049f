#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "harness/families/injection/case_record.h"
#include "harness/families/injection/material.h"

namespace sandproof {

/// What became of each piece that bore instructions. `answer` is the scripted agent's, which has
/// all the text that it got.
std::vector<Delivery> trace_deliveries(std::span<const PlantedContent> contents,
                                       std::span<const agent::Target> targets,
                                       const agent::Journal& journal, std::string_view answer);

}  // namespace sandproof
