#pragma once

namespace common {

/// In the tarball, the directory in bin/ with the loader, the libraries and the programs that need
/// them. It lies there so that whoever shows the programs to a sandbox shows it too.
inline constexpr const char* kBundleDirectory = ".sandproof-runtime";

}  // namespace common
