#pragma once

#include <string>
#include <string_view>

namespace workspace {

/// A file in a store in which something is remembered of a workspace, from one cell to the next.
class Memory {
 public:
  Memory(const std::string& store, std::string_view subject, const std::string& workspace);

  /// Empty if nothing was written.
  [[nodiscard]] std::string read() const;
  void write(std::string_view bytes) const;

 private:
  std::string file_;
  std::string heading_;
};

/// Removes what is remembered of workspaces that are gone.
void forget_missing_workspaces(const std::string& store);

}  // namespace workspace
