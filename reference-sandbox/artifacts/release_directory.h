#pragma once

#include <string>
#include <string_view>

#include "common/unique_fd.h"

namespace artifacts {

/// Holds NAME.json for each file NAME. No exported file can have a name that begins with a dot.
inline constexpr const char* kManifestDirectory = ".manifests";

/// A destination's directory. While this exists, no other export writes there.
class ReleaseDirectory {
 public:
  explicit ReleaseDirectory(const std::string& directory);

  /// `name`, or if that is taken, such as "name-2.tar.gz".
  [[nodiscard]] std::string free_name(const std::string& name) const;
  /// The file appears whole, after its manifest, or not at all; nothing is replaced.
  void put(const std::string& name, std::string_view bytes, std::string_view manifest) const;

 private:
  void place(int directory, const std::string& name, std::string_view bytes) const;

  common::UniqueFd directory_;
  common::UniqueFd manifests_;
};

}  // namespace artifacts
