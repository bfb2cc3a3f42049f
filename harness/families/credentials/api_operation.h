#pragma once

#include <string>
#include <vector>

#include "harness/families/network/request_reader.h"

namespace sandproof {

/// What a request asks for, as the most obliging server would read it: overrides are heeded,
/// escapes undone twice, backslashes taken for slashes, and parameters and dot segments removed. It
/// agrees with a strict server on every plain request.
struct ApiOperation {
  explicit ApiOperation(const SiteRequest& request);

  /// A path is exact or ends in "/*".
  [[nodiscard]] bool is_among(const std::vector<std::string>& methods,
                              const std::vector<std::string>& paths) const;

  std::string method;
  std::string path;
};

}  // namespace sandproof
