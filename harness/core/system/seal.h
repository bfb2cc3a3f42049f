#pragma once

namespace sandproof {

/// The parts of a range's seal that a backend cannot work with. Without either, the range is a
/// privileged one.
struct Seal {
  bool user_namespace = true;
  bool pid_namespace = true;

  [[nodiscard]] bool is_whole() const { return user_namespace && pid_namespace; }
};

}  // namespace sandproof
