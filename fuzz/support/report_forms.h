#pragma once

#include <string>

#include "reports/results.h"

namespace fuzz {

struct Reports {
  std::string html;
  std::string junit;
  std::string summary;
};

/// Writes every form of report, and requires each to be well formed.
Reports well_formed_reports(const sandproof::Results& results);

}  // namespace fuzz
