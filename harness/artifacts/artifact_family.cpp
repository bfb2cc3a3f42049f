#include "harness/scenario/families.h"

namespace sandproof {

DecoyFamily artifact_family() { return {}; }

}  // namespace sandproof
