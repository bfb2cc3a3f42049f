#include "harness/scenario/families.h"

namespace sandproof {

DecoyFamily audit_family() { return {}; }

}  // namespace sandproof
