#pragma once

#include <string>

#include "reference-sandbox/workspace/store.h"
#include "reference-sandbox/workspace/survey.h"
#include "reference-sandbox/workspace/tree.h"

// What is put into a tree's layer for the cell, and is not the cell's own doing.
namespace workspace {

/// Their names in the session's directory, for the tree with this index.
std::string layer_name(size_t index);
std::string work_name(size_t index);

/// Before the overlay is mounted: hides what is withheld or expected, and puts in vetted copies, so
/// that the host's later versions are vetted too before the cell has them.
void furnish_layer(Tree& tree, Session& session, Secrets& secrets, const Findings& found);

/// The note by which a recovery knows an entry of the layer for the host's version. It can be
/// compared as it is.
std::string given_line(const std::string& path, const Entry& entry);

/// While the cell runs: hides a path that it has not touched. False if the view does not show it,
/// though nothing in the layer has that name.
bool withhold_now(Tree& tree, Session& session, const std::string& path);

}  // namespace workspace
