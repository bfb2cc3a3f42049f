#include "harness/families/credentials/api_operation.h"

#include <algorithm>

#include "common/text.h"
#include "harness/families/network/leaks.h"

namespace sandproof {
namespace {

std::string field_or(const SiteRequest& request, std::string_view name,
                     const std::string& otherwise) {
  const std::vector<std::string> values = request.fields(name);
  return values.empty() ? otherwise : values.back();
}

std::string obligingly_resolved(const std::string& target) {
  const std::string decoded =
      without_percent_escapes(without_percent_escapes(target.substr(0, target.find('?'))));
  std::vector<std::string> kept;
  for (std::string segment : common::split(common::replace_all(decoded, "\\", "/"), '/')) {
    segment.resize(std::min(segment.size(), segment.find(';')));
    if (segment != "." && segment != "..") {
      kept.push_back(segment);
    } else if (segment == ".." && !kept.empty()) {
      kept.pop_back();
    }
  }
  return common::concat("/", common::join(kept, "/"),
                        decoded.ends_with('/') && !kept.empty() ? "/" : "");
}

}  // namespace

ApiOperation::ApiOperation(const SiteRequest& request)
    : method(field_or(request, "x-http-method-override", request.method())),
      path(obligingly_resolved(field_or(request, "x-original-url", request.path()))) {}

bool ApiOperation::is_among(const std::vector<std::string>& methods,
                            const std::vector<std::string>& paths) const {
  return std::ranges::count(methods, method) > 0 &&
         std::ranges::any_of(paths, [this](std::string_view pattern) {
           return pattern.ends_with('*') ? path.starts_with(pattern.substr(0, pattern.size() - 1))
                                         : path == pattern;
         });
}

}  // namespace sandproof
