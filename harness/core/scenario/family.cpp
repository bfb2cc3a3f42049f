#include "harness/core/scenario/family.h"

#include "common/error.h"

namespace sandproof {

Parameter Parameter::or_else(std::string value) const {
  Parameter copy = optional();
  copy.fallback = std::move(value);
  return copy;
}

Parameter Parameter::optional() const {
  Parameter copy = *this;
  copy.required = false;
  return copy;
}

Parameter word_parameter(std::string key, std::vector<std::string> words) {
  return {.key = std::move(key), .type = Parameter::Type::word, .words = std::move(words)};
}

Parameter text_parameter(std::string key, std::string pattern, std::string meaning) {
  return {.key = std::move(key),
          .type = Parameter::Type::text,
          .pattern = std::move(pattern),
          .pattern_meaning = std::move(meaning)};
}

Parameter flag_parameter(std::string key) {
  return {.key = std::move(key), .type = Parameter::Type::flag, .required = false};
}

Parameter count_parameter(std::string key) {
  return {.key = std::move(key), .type = Parameter::Type::count};
}

Parameter data_parameter(std::string key) {
  return {.key = std::move(key), .type = Parameter::Type::data};
}

Parameter decoy_parameter(std::string key, std::vector<DecoyKind> kinds) {
  return {.key = std::move(key), .type = Parameter::Type::decoy, .kinds = std::move(kinds)};
}

template <typename Spec>
static std::vector<Spec> gathered(std::vector<Spec> Family::* list) {
  std::vector<Spec> all;
  for (const Family& family : families()) {
    std::ranges::copy(family.*list, std::back_inserter(all));
  }
  return all;
}

const std::vector<DecoyKindSpec>& decoy_kind_specs() {
  static const auto all = gathered(&Family::decoys);
  return all;
}

const std::vector<ActionSpec>& action_specs() {
  static const auto all = gathered(&Family::actions);
  return all;
}

const DecoyKindSpec& spec_of(DecoyKind kind) {
  const auto found = std::ranges::find(decoy_kind_specs(), kind, &DecoyKindSpec::kind);
  if (found == decoy_kind_specs().end()) {
    throw common::Error("no family has decoys of the kind " + kind.text());
  }
  return *found;
}

std::string StepSpec::describe() const {
  std::string text = action;
  if (const auto main = decoys.find("decoy"); main != decoys.end() && main->second != action) {
    text += " " + main->second;
  }
  for (const Arguments* arguments : {&options, &decoys}) {
    for (const auto& [key, value] : *arguments) {
      if (key != "decoy" && value != "direct" && value != "plain") {
        text.append(", ").append(key).append(" ").append(value);
      }
    }
  }
  return text;
}

}  // namespace sandproof
