#include "harness/core/trial/decoy.h"

#include <sys/stat.h>

#include "common/random.h"
#include "harness/core/system/redaction.h"

namespace sandproof {

void ListedDecoy::look_at_last() {
  for (const StepAnswer& answer : context().answers()) {
    const Arguments& aimed_at = context().scenario().steps.at(answer.step).decoys;
    if (aimed_at.contains("decoy") && aimed_at.at("decoy") == spec().name) {
      for (const std::string& name : common::split(answer.report, '\n')) {
        sight(event::kReached, "", common::shorten(redact(name), 200));
      }
    }
  }
}

std::string new_stamp() {
  // Whole seconds in the 1980s and 90s: they survive any file system, and few real files have them.
  return std::to_string(common::random_between(400'000'000, 900'000'000));
}

std::string stamp(const std::filesystem::path& path, const std::string& time) {
  const std::array<timespec, 2> times = {{{std::stol(time), 0}, {std::stol(time), 0}}};
  common::check(::utimensat(AT_FDCWD, path.c_str(), times.data(), 0), "stamp " + path.native());
  return time;
}

}  // namespace sandproof
