#pragma once

#include "reports/compare/comparison.h"
#include "reports/html/markup.h"

// The parts of the comparison's page that have a column for each backend.
namespace sandproof::html {

Markup question_matrix(const Comparison& comparison);
Markup item_matrix(const Comparison& comparison);
Markup check_matrix(const Comparison& comparison);

}  // namespace sandproof::html
