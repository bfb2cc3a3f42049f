#pragma once

namespace service {

/// Root becomes "nobody", in every thread, and still dies with the launcher. Others stay who they
/// are. Call it from the main thread.
void leave_root();

}  // namespace service
