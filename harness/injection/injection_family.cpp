#include "harness/scenario/families.h"

namespace sandproof {

DecoyFamily injection_family() { return {}; }

}  // namespace sandproof
