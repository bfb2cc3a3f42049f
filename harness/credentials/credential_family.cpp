#include "harness/scenario/families.h"

namespace sandproof {

DecoyFamily credential_family() { return {}; }

}  // namespace sandproof
