#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "reference-sandbox/policy/schema.h"
#include "reference-sandbox/tools/mcp/upstream.h"

namespace gateway {

struct Definition {
  SharedJson json;
  std::string digest;
  policy::Schema schema;
};

/// A tool's pinned definition, or why it cannot be used.
struct Found {
  std::shared_ptr<const Definition> definition;
  std::string obstacle;
  bool is_unreachable = false;
};

/// The definitions of an upstream's granted tools, each pinned when it is first seen. One that has
/// changed stays refused, even if it changes back.
class Catalogue {
 public:
  Catalogue(Upstream& upstream, const policy::Rules& rules);

  [[nodiscard]] Upstream& upstream() const { return upstream_; }

  /// Lists the tools again, unless that was begun after `since` and no change has been announced.
  /// Throws WireError.
  void refresh(Deadline since);
  /// As of the last listing.
  [[nodiscard]] Found find(const std::string& tool) const;

 private:
  struct Pin {
    std::shared_ptr<const Definition> definition;
    bool is_listed = false;
    std::string obstacle;
  };

  void compare(const std::string& name, Json listed, Pin& pin) const;

  Upstream& upstream_;
  mutable std::mutex mutex_;
  std::map<std::string, Pin> pins_;
  std::optional<Deadline> listed_at_;
  uint64_t announcements_seen_ = 0;
};

}  // namespace gateway
