#include "reference-sandbox/adapter/control_plane.h"

namespace adapter {

ControlPart artifact_part() { return {}; }

}  // namespace adapter
