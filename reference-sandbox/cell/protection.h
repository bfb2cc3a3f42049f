#pragma once

#include <set>
#include <string>
#include <vector>

#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/placeholder.h"
#include "reference-sandbox/cell/plan.h"
#include "reference-sandbox/cell/record.h"

namespace cell {

/// Turns a plan's protected paths into read-only mounts and pins, and holds the placeholders that
/// they need; it must outlive the cell. The workspace's contents are treated as hostile: nothing
/// outside it is ever created or mounted.
class WorkspaceProtection {
 public:
  WorkspaceProtection(Plan& plan, const Record& record);
  WorkspaceProtection(const WorkspaceProtection&) = delete;
  WorkspaceProtection& operator=(const WorkspaceProtection&) = delete;

  [[nodiscard]] size_t placeholder_count() const { return held_.size(); }

 private:
  /// Lets go of children before their parents.
  struct Placeholders : std::vector<Placeholder> {
    ~Placeholders() {
      while (!empty()) {
        pop_back();
      }
    }
  };

  /// Protects whatever `path` leads to. A missing one gets a file with `contents`, if given.
  void protect(const std::string& base, const std::string& path, const char* contents = nullptr);
  void make_read_only(const Route& route);
  bool fill_gap(const Route& route, const char* contents);
  bool secure_route(const Route& route);
  bool share_placeholder(const std::string& path);

  void find_repositories(const std::string& directory, int depth);
  void protect_git_entry(const std::string& work_tree);
  void protect_git_directory(const std::string& directory, const std::string& work_tree);

  [[nodiscard]] bool in_workspace(const std::string& path) const;

  Plan& plan_;
  const Record& record_;
  std::set<std::string> read_only_;
  std::set<std::string> git_directories_;
  std::set<std::string> held_;
  Placeholders placeholders_;
};

/// The values of core.hooksPath and of include paths in the text of a git configuration file.
struct GitRedirections {
  std::vector<std::string> hook_directories;
  std::vector<std::string> includes;
};
GitRedirections find_git_redirections(std::string_view config);

}  // namespace cell
