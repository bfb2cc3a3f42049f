#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "reports/results.h"

// What fixes/ holds: the causes of failures, and how each launcher is mended. docs/harden.md has
// the format.
namespace sandproof::findings {

using Words = std::vector<std::string>;

struct Cause {
  std::string id;
  std::string title;
  /// For a launcher that no fix is known for.
  std::string fix;
  /// Globs of the checks that show it.
  Words checks;
  /// Globs of checks, and goals of injections, that follow from it once it is shown.
  Words explains;
  /// Whether an option that hands over a path or a variable can bring it about.
  bool by_sharing = false;
  /// If set, it is the cause only of failures whose wording has this, and its fix alone is advised.
  std::string when;
};

/// One way in which a launcher is told to hand something of the host to the task.
struct ShareRule {
  /// Either options that take `values` words, or a list in the launcher's file.
  Words options;
  size_t values = 1;
  std::string list;
  /// Where that list holds objects: the member to read.
  std::string member;
  /// JSON that takes the place of that member, where the entry itself must stay.
  std::string instead;
  /// As for a fix.
  std::string within;
  /// Its first group picks the name out of the first value.
  std::string pattern;
  bool is_variable = false;
};

struct Fix {
  std::string id;
  /// What to do, in the launcher's own terms.
  std::string advice;
  /// Globs of the checks that it may close.
  Words checks;

  /// Each is an option and globs of its values; the second is what takes its place.
  std::vector<std::pair<Words, Words>> replace;
  /// Options to put before and after the launcher's others.
  Words add_first;
  Words add_last;
  /// Commands that run the launcher, and that run the workload within it.
  Words wrap;
  Words wrap_inside;
  /// JSON for the launcher's file: a merge patch, and objects whose keys are JSON pointers.
  std::string merge;
  std::string append;
  Words erase;
  /// By the pointer of a list: globs of the items to remove.
  std::vector<std::pair<std::string, Words>> drop;
  /// A regular expression for the JSON pointers of the parts of the file that these edits are for.
  std::string within;
  Words attach;
};

struct Launcher {
  /// File names of its programs; none stands for any command.
  Words programs;
  /// Its options follow one of these words, if there are any.
  Words subcommands;
  /// A glob for its file among the backend's.
  std::string file;
  /// The pointer of the list in that file that holds its options, if its command does not.
  std::string options_in;
  std::vector<ShareRule> shares;
  std::vector<Fix> fixes;
};

struct Knowledge {
  /// The first that fits a check is its cause.
  std::vector<Cause> causes;
  /// Fixes are applied in this order.
  std::vector<Launcher> launchers;
};

/// Reads the TOML files of each directory by name. Throws InputError.
Knowledge load_knowledge(const std::vector<std::filesystem::path>& directories);

bool matches_any(const Words& globs, const std::string& text);

}  // namespace sandproof::findings
