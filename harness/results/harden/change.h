#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/results/findings/configuration.h"

namespace sandproof::hardening {

/// One thing to try: a known fix, or the removal of something that is shared.
struct Change {
  std::string id;
  std::function<findings::Configuration(findings::Configuration)> apply;
};
using Changes = std::vector<Change>;

}  // namespace sandproof::hardening
