#include "reference-sandbox/adapter/control_plane.h"

namespace adapter {

ControlPart tool_part() { return {}; }

}  // namespace adapter
