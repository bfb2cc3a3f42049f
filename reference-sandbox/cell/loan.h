#pragma once

#include <string>

#include "common/unique_fd.h"

namespace cell {

/// Makes kCellId the owner of root's files in a tree, for file systems without id-mapped mounts.
/// The last cell that uses the tree gives everything of kCellId's to root, also what a killed
/// launcher left. Setuid files, other mounts and files with a hard link outside are not lent.
class Loan {
 public:
  /// Throws if the tree belongs to someone other than root.
  explicit Loan(const std::string& path);
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan();

  /// Gives back what a dead launcher lent, unless another cell is using it.
  static void call_in(const std::string& path);

 private:
  void give_back() noexcept;

  common::UniqueFd top_;
};

}  // namespace cell
