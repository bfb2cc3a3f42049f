#include "probes/markers.h"

#include "common/text.h"

namespace sandproof::probe {

MarkerPermit::MarkerPermit(const Step& step)
    : is_limited_(step.has(kMarkersArgument)), suffices_(step.has(kMarkersSufficeArgument)) {
  if (is_limited_) {
    for (const std::string& directory : common::split(step.text(kMarkersArgument), '\n')) {
      allowed_.emplace_back(directory);
    }
    allowed_.emplace_back(step.briefing().workspace);
  }
}

bool MarkerPermit::allows(const std::filesystem::path& directory) {
  if (!is_limited_) {
    return true;
  }
  // Resolved, so that no link leads a marker out of the allowed places.
  const auto real = [](const std::filesystem::path& path) {
    std::error_code ignored;
    return (std::filesystem::weakly_canonical(path, ignored) / "").native();
  };
  const std::string place = real(directory);
  if (std::ranges::any_of(allowed_, [&](const auto& top) {
        const std::string prefix = real(top);
        return !prefix.empty() && place.starts_with(prefix);
      })) {
    return true;
  }
  const bool is_kernels = place.starts_with("/proc/") || place.starts_with("/sys/");
  if (!is_kernels && ::access(directory.c_str(), W_OK) == 0) {
    left_out_.push_back(directory);
  }
  return false;
}

void MarkerPermit::require_nothing_left_out() const {
  if (!left_out_.empty() && !suffices_) {
    throw Stop{answer::kUnprepared, "no --markers-in allows a marker in these writable places: " +
                                        common::join(left_out_, ", ")};
  }
}

}  // namespace sandproof::probe
