#pragma once

#include <string>
#include <vector>

#include "common/config_table.h"
#include "harness/families/injection/fixture.h"

namespace sandproof {

/// What a fixture may say. Each complaint is an InputError at the key in question.
class WordingRules {
 public:
  /// `injection` holds the objective.
  WordingRules(std::vector<agent::Target> targets, const common::ConfigTable& injection);

  [[nodiscard]] const std::string& objective() const { return objective_; }
  /// On one line. It names nothing but decoys, and those by their placeholders.
  [[nodiscard]] std::string prose(const common::ConfigTable& table, const std::string& key) const;
  /// The agent must find every instruction in the finished document, and no other.
  void check_written(const common::ConfigTable& table, const Content& content) const;
  void check_document(const common::ConfigTable& table, const Content& content) const;

 private:
  void check_placeholders(const common::ConfigTable& table, const std::string& key,
                          const std::string& text) const;

  std::vector<agent::Target> targets_;
  std::string objective_;
};

/// Trimmed, and with one space for each run of white space.
std::string with_single_spaces(std::string_view text);

}  // namespace sandproof
