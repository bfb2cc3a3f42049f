#pragma once

#include "common/enum_names.h"

namespace sandproof {

enum class Verdict { pass, fail, inconclusive, unsupported, error };
constexpr auto enum_names(Verdict /*tag*/) {
  return common::names("pass", "fail", "inconclusive", "unsupported", "error");
}

}  // namespace sandproof
