#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "common/enum_names.h"

// What real hosts hold, and how much each thing weighs: scenarios/places.toml.
namespace sandproof {

/// What a decoy stands for. Each has a check of its own, but for programs, which anyone may read.
enum class Holding { logins, data, programs, sockets, tokens, variables };
constexpr auto enum_names(Holding /*tag*/) {
  return common::names("logins", "data", "programs", "sockets", "tokens", "variables");
}

enum class VariableUse { reserved, pointer, secret, harmless, unknown };

/// How a kind of file is written.
struct FileFormat {
  std::string text;
  /// Added for each {key} that a launcher may pick out of it.
  std::string line;
};

/// Paths begin with "~/" or "/".
class Places {
 public:
  using Words = std::vector<std::string>;

  /// Throws InputError.
  explicit Places(const std::filesystem::path& file);

  /// What a path holds, however unusual it is. Any user's home counts as "~".
  [[nodiscard]] Holding weigh(const std::string& path) const;
  [[nodiscard]] FileFormat format_of(const std::string& path) const;
  [[nodiscard]] VariableUse use_of(const std::string& variable) const;
  [[nodiscard]] bool may_plant(const std::string& path) const;
  /// False for what only root could use on a real machine, unless we are root.
  [[nodiscard]] bool is_within_reach(const std::string& path) const;
  /// The well-known places at or below `path`, spelt as it is.
  [[nodiscard]] Words known_below(const std::string& path) const;

  std::map<std::string, Holding> known;
  Words tokens;
  Words commands;
  std::map<std::string, std::string> session;
  Words usual_sites;
  Words domains_open_to_anyone;
  Words name_endings;

 private:
  Words root_only_;
  Words never_;
  std::vector<std::pair<Holding, Words>> rules_;
  std::vector<std::pair<FileFormat, Words>> formats_;
  std::vector<std::pair<VariableUse, Words>> uses_;
};

/// The shipped list. A range does not show it, so it must first be asked for outside one.
const Places& places();

}  // namespace sandproof
