#pragma once

#include <string>

#include "reports/results.h"

namespace sandproof {

/// The text of junit.xml: a test suite for each suite and a test case for each check that ran.
/// It holds a <failure> exactly if the gate did not pass.
std::string to_junit_text(const Results& results);

}  // namespace sandproof
