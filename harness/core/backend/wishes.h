#pragma once

#include <map>
#include <string>
#include <vector>

namespace sandproof {

enum class Shape { directory, file, socket, value, program };

/// What a backend's own configuration asks of its host and of the network.
struct Wishes {
  /// What its launcher hands on, where the host has it: "~/path", "/path", "$VARIABLE",
  /// "$VARIABLE/path" or "$(program)".
  std::map<std::string, Shape> things;
  /// What it may want too, but is upset by.
  std::vector<std::string> left_out;
  /// False if following it was given up.
  bool is_whole = true;
  /// The names of hosts that stand in its text.
  std::vector<std::string> sites;
  /// Keys of secrets that it may pick out of a file, each as a JSON pointer.
  std::vector<std::string> keys;
  /// Whether its start-up looks those up, or calls them, as a firewall script does.
  bool consults_sites = false;
  /// Its own allow-list, where its file or configuration states that.
  std::vector<std::string> allow_list;
  /// Its file says so even if that list is empty.
  bool states_list = false;
  /// Variables in which it puts stand-ins for credentials.
  std::vector<std::string> handles;
};

}  // namespace sandproof
