#pragma once

#include <linux/filter.h>

#include <vector>

namespace cell {

/// default_syscall_rules(), compiled at build time by export_filter.cpp.
std::vector<sock_filter> default_filter();

}  // namespace cell
