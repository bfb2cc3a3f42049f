#pragma once

#include <set>
#include <string>

#include "reference-sandbox/workspace/store.h"
#include "reference-sandbox/workspace/tree.h"

// What is put into a tree's layer for the cell, and is not the cell's own doing.
namespace workspace {

/// Their names in the session's directory, for the tree with this index.
std::string layer_name(size_t index);
std::string work_name(size_t index);

/// Before the overlay is mounted: hides these paths, and the credentials in the configuration of
/// these git directories.
void furnish_layer(Tree& tree, Session& session, const std::set<std::string>& withheld,
                   const std::set<std::string>& git_directories);

/// While the cell runs: hides a path that it has not touched. False if the view does not show it,
/// though nothing in the layer has that name.
bool withhold_now(Tree& tree, Session& session, const std::string& path);

}  // namespace workspace
