#include "harness/scenario/families.h"

namespace sandproof {

DecoyFamily tool_family() { return {}; }

}  // namespace sandproof
