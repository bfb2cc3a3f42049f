#pragma once

#include <string>

#include "common/error.h"

namespace testing {

/// "cause | remedy" of the InputError that `action` throws.
template <typename Action>
std::string complaint(const Action& action) {
  try {
    action();
  } catch (const common::InputError& error) {
    return std::string(error.what()) + " | " + error.remedy();
  }
  return "(accepted)";
}

}  // namespace testing
