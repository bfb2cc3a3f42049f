#pragma once

#include <string>

#include "reports/results.h"

namespace sandproof {

/// The text of metrics.prom: OpenMetrics, in the subset that Prometheus's own format shares.
std::string to_metrics_text(const Results& results);

}  // namespace sandproof
