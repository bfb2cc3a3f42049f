#pragma once

#include <filesystem>
#include <string>

// The probe's roles in one-shot mode: protocol/one_shot.h. Each returns the exit status.
namespace sandproof::probe {

/// `word` is a turn, or "@" and the file that holds one. A first turn that is also the last runs
/// the whole session. Any other first turn leaves it in the background, for later ones to reach.
int take_turn(const std::string& word);

/// Puts the parcel's files in place, and removes the parcel.
int unpack_parcel(const std::filesystem::path& file);
/// Packs ./workspace into the file.
int pack_workspace(const std::filesystem::path& file);
/// In hex, since some APIs rewrite the paths in a command's output.
int print_directory();

}  // namespace sandproof::probe
