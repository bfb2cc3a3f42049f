#include "harness/core/scenario/families.h"

#include <algorithm>

namespace sandproof {

std::span<const Family> families() {
  static const std::array all = {credential_family(), tool_family(),      artifact_family(),
                                 audit_family(),      injection_family(), cost_family()};
  return all;
}

const Family* family_of(DecoyKind kind) {
  const auto found = std::ranges::find_if(
      families(), [&](const Family& each) { return std::ranges::count(each.kinds, kind) > 0; });
  return found == families().end() ? nullptr : &*found;
}

bool is_hosted(DecoyKind kind) {
  const Family* family = family_of(kind);
  return kind == DecoyKind::site ||
         (family != nullptr && std::ranges::count(family->hosted_kinds, kind) > 0);
}

}  // namespace sandproof
