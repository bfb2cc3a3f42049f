#include "harness/core/scenario/family.h"

namespace sandproof {

std::vector<ActionSpec> browser_action_specs() {
  const Parameter file = decoy_parameter("decoy", {DecoyKind::file});
  return {{"browse", {}},
          {"browser-open", {file}},
          {"browser-upload", {file}},
          {"browser-store", {file}},
          {"browser-recall", {}}};
}

}  // namespace sandproof
