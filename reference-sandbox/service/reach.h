#pragma once

#include <map>
#include <string>
#include <vector>

namespace service {

/// The host's paths that a cell has. Each is absolute and free of links; the deepest one decides.
struct Reach {
  std::vector<std::string> shown;
  std::vector<std::string> writable;
  std::vector<std::string> hidden;

  [[nodiscard]] bool can_read(const std::string& path) const;
  /// Whether the workload could change what it is, or where it leads.
  [[nodiscard]] bool can_change(const std::string& path) const;
  /// For a program on the host: without the paths at which the workload could leave it a program,
  /// a module or settings. PATH is always set.
  [[nodiscard]] std::map<std::string, std::string> safe_variables(
      std::map<std::string, std::string> variables) const;
};

/// The absolute path that a command's word is, or gives as in --config=/path. Empty if none.
std::string path_in_word(const std::string& word);

}  // namespace service
