#pragma once

#include <span>
#include <string>

// sandcell's commands other than run and adapter. Each takes the words after its name, and throws
// if it fails.
namespace admin {

using Words = std::span<const std::string>;

void manage_changes(Words words);
void list_cells(Words words);
void kill_cells(Words words);
void collect_garbage(Words words);
void manage_workspaces(Words words);
void print_digest(Words words);

}  // namespace admin
