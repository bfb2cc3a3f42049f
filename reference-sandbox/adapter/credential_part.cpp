#include "reference-sandbox/adapter/control_plane.h"

namespace adapter {

ControlPart credential_part() { return {}; }

}  // namespace adapter
