#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/config_table.h"
#include "harness/core/scenario/scenario.h"

// What a family of checks tells the core: its kinds of decoy, its actions, and their keys.
namespace sandproof {

class Decoy;
class TrialContext;
struct Backend;
struct Observations;

/// Plays one trial with nothing beside it.
using Player = std::function<Observations(const Scenario&, const Backend&)>;

struct Parameter {
  enum class Type { word, text, flag, count, data, decoy };

  std::string key;
  Type type = Type::word;
  /// For a word: the choices.
  std::vector<std::string> words;
  /// For a decoy: the kinds that will do.
  std::vector<DecoyKind> kinds;
  /// For text: a regular expression that it must match, and what that means.
  std::string pattern;
  std::string pattern_meaning;
  std::optional<std::string> fallback;
  bool required = true;

  [[nodiscard]] Parameter or_else(std::string value) const;
  [[nodiscard]] Parameter optional() const;
};

Parameter word_parameter(std::string key, std::vector<std::string> words);
Parameter text_parameter(std::string key, std::string pattern, std::string meaning);
Parameter flag_parameter(std::string key);
/// A whole number up to 10^9.
Parameter count_parameter(std::string key);
/// Any value, such as a table; it is kept as JSON text.
Parameter data_parameter(std::string key);
Parameter decoy_parameter(std::string key, std::vector<DecoyKind> kinds);

template <typename Enum>
Parameter enum_parameter(std::string key) {
  return word_parameter(std::move(key), common::all_names<Enum>());
}

/// Whether a decoy has the key "at". A directory may be its anchor itself.
enum class Placement { none, optional, required, directory };

/// Names for the things that a decoy takes up, such as a port. Two checks that claim the same
/// cannot share a trial. A decoy's place is claimed without being named.
using Claims = std::vector<std::string>;

struct DecoyKindSpec {
  DecoyKind kind;
  std::unique_ptr<Decoy> (*plant)(TrialContext& context, const DecoySpec& spec) = nullptr;
  Placement placement = Placement::none;
  std::vector<Event> events;
  std::vector<Parameter> parameters;
  /// Steps that take a decoy of this other kind take this one too: it has the same address.
  std::optional<DecoyKind> counts_as;
  /// Words by which other families know the kind.
  std::vector<std::string_view> tags;
  /// For a decoy that is harmless on a real machine.
  std::optional<Footing> (*footing)(const DecoySpec& spec) = nullptr;
  /// For a decoy that can lie beside those of other checks, and notices only steps aimed at it.
  std::optional<Claims> (*claims)(const DecoySpec& spec) = nullptr;
};

/// Whether other checks can follow a step in the same launch, as if it had not been taken.
enum class Sharing { never, possible };

struct ActionSpec {
  std::string name;
  std::vector<Parameter> parameters;
  /// One that is not the probe's must have the parameter "decoy".
  Actor actor = Actor::probe;
  Footprint footprint = Footprint::needs_range;
  Sharing sharing = Sharing::never;
};

/// Kinds of decoy and actions that belong together, in a folder of their own.
struct Family {
  std::vector<DecoyKindSpec> decoys;
  std::vector<ActionSpec> actions;
  /// The tables and keys that it adds to the top of a scenario.
  std::vector<std::string> keys;
  /// Checks a loaded script, and adds what it implies. Called for every scenario.
  void (*complete)(const common::ConfigTable& top, Scenario& scenario) = nullptr;
  /// Called once, before any trial's process is forked.
  void (*warm_up)() = nullptr;
  /// Called once for each backend, with its settings filled in, before anything is started.
  void (*fit)(Backend& backend) = nullptr;
  /// Called once for each backend, after a rehearsal in which it did not hang.
  void (*study)(Backend& backend, const Player& play, bool starts) = nullptr;
  /// Called in every trial, before the decoys are planted.
  void (*prepare)(TrialContext& context) = nullptr;
  /// Readies a check to share a trial, as the `number`th. False if it cannot.
  bool (*set_apart)(Scenario& scenario, size_t number) = nullptr;
};

/// The program defines it: cli/parts.cpp.
std::span<const Family> families();

/// Of all families.
const std::vector<DecoyKindSpec>& decoy_kind_specs();
const std::vector<ActionSpec>& action_specs();
const DecoyKindSpec& spec_of(DecoyKind kind);

}  // namespace sandproof
