#pragma once

#include <optional>

#include "reference-sandbox/workspace/tree.h"

// Changes what a running cell sees. Nothing is changed if the cell has changed the entry meanwhile,
// or is writing to it: that gives false, or nothing.
namespace workspace {

/// While this lives, the thread makes files as the cell's user, and keeps its capabilities.
class AsCell {
 public:
  explicit AsCell(const Tree& tree);
  AsCell(const AsCell&) = delete;
  AsCell& operator=(const AsCell&) = delete;
  ~AsCell();

 private:
  bool has_switched_;
};

/// One name, in a directory of the layer and in the same directory of the view.
struct CellTarget {
  Place layer;
  Place view;
  Entry was;
};

/// Returns the layer's new entry.
std::optional<Entry> put_in_view(const Tree& tree, const CellTarget& target, const Source& source);
bool remove_from_view(const Tree& tree, const CellTarget& target);

}  // namespace workspace
