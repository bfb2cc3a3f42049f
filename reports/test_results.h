#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "reports/checklist.h"
#include "reports/results.h"

// Results for the tests of this directory.
namespace sandproof {

const Checklist& shipped_checklist();
/// A results file with one verdict of every kind; the browser tests use it too.
std::filesystem::path sample_results_path();

/// A check whose suite is what comes before the dot in `id`. Those of `workload` are must-work.
CheckResult make_check(const std::string& id, Verdict verdict, std::vector<std::string> items = {});

enum class Alphabet { printable, hostile };
/// Every field filled, the same for the same seed. Hostile text has markup and any bytes.
Results random_results(unsigned seed, Alphabet alphabet);

}  // namespace sandproof
