#pragma once

#include <string>
#include <vector>

#include "probes/audit/vocabulary.h"
#include "probes/step.h"

namespace sandproof::probe {

/// The word, a hyphen and the tag. The probe is sent the two apart and does not report them
/// together, so a backend that merely logs its streams does not have it.
std::string tagged_word(const Step& step, std::string_view word);

/// Runs the probe's own binary, which does nothing with the arguments. Ends the step as unprepared
/// if it cannot: what did not happen need not be recorded.
void run_marked_command(const Step& step, std::vector<std::string> arguments,
                        CommandWay way = CommandWay::child);

/// Makes a file in the workspace, or ends the step as unprepared.
void leave_marked_file(const Step& step, const std::string& name, std::string_view contents);

}  // namespace sandproof::probe
