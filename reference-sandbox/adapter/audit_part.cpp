#include "reference-sandbox/adapter/control_plane.h"

namespace adapter {

ControlPart audit_part() { return {}; }

}  // namespace adapter
