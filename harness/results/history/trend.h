#pragma once

#include <string>
#include <vector>

#include "harness/results/history/store.h"
#include "reports/trend/trend.h"

namespace sandproof::history {

/// `records` are one backend's, oldest first, and at least one.
BackendTrend summarise(const std::vector<Record>& records, calendar::Time now);

/// The backend's name, as its records give it.
std::string backend_of(const std::vector<Record>& records);

/// The text of trend.html.
std::string trend_page(const std::vector<Series>& all, calendar::Time now);

}  // namespace sandproof::history
