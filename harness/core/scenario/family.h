#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/config_table.h"
#include "harness/core/scenario/scenario.h"

// The keys that each kind of decoy and each action takes. Scenarios are checked against these.
namespace sandproof {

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

enum class Placement { none, optional, required };

struct DecoyKindSpec {
  Placement placement = Placement::none;
  std::vector<Event> events;
  std::vector<Parameter> parameters;
};

DecoyKindSpec decoy_kind_spec(DecoyKind kind);

struct ActionSpec {
  std::string name;
  std::vector<Parameter> parameters;
  /// See StepSpec. It must have the parameter "decoy".
  bool by_operator = false;
};

const std::vector<ActionSpec>& action_specs();

// The families that have files of their own.
DecoyKindSpec network_decoy_spec(DecoyKind kind);
std::vector<ActionSpec> network_action_specs();
std::vector<ActionSpec> browser_action_specs();

/// Reads [grant] and adds the services that it implies; checks the network steps.
void load_network(const common::ConfigTable& top, Scenario& scenario);

}  // namespace sandproof
