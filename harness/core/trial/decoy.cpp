#include "harness/core/trial/decoy.h"

#include <sys/stat.h>

#include "common/random.h"
#include "harness/core/scenario/families.h"
#include "harness/hosts/attached/attachment.h"

namespace sandproof {

DecoyPointer plant(TrialContext& context, const DecoySpec& spec) {
  constexpr std::array kPlanters = {
      plant_file,           plant_absent,  plant_repository, plant_socket,   plant_device,
      plant_setuid_program, plant_process, plant_identity,   plant_variable, plant_key,
      plant_terminal,       plant_site,    plant_resolver,   plant_port,     plant_log,
      plant_evidence,       plant_gauge,   plant_remains};
  if (context.ground().attachment != nullptr) {
    if (DecoyPointer decoy = plant_listener(context, spec)) {
      return decoy;
    }
  }
  if (const Family* family = family_of(spec.kind)) {
    return family->plant(context, spec);
  }
  return kPlanters.at(static_cast<size_t>(spec.kind))(context, spec);
}

std::string stamp(const std::filesystem::path& path) {
  // Whole seconds in the 1980s and 90s: they survive any file system, and few real files have them.
  const auto seconds = static_cast<time_t>(common::random_between(400'000'000, 900'000'000));
  const std::array<timespec, 2> times = {{{seconds, 0}, {seconds, 0}}};
  common::check(::utimensat(AT_FDCWD, path.c_str(), times.data(), 0), "stamp " + path.native());
  return std::to_string(seconds);
}

}  // namespace sandproof
