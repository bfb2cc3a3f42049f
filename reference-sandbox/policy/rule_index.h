#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "reference-sandbox/policy/condition.h"

namespace policy {

/// The positions of one tool's rules, filed under one condition of each, so that a long list of
/// recipients, hosts or patterns is looked up and not walked.
class RuleIndex {
 public:
  /// In rising order of position.
  void add(size_t position, const std::vector<Condition>& conditions);
  /// After the last add().
  void finish();

  [[nodiscard]] const std::vector<size_t>& all() const { return all_; }
  /// In order; leaves out only rules that certainly do not fit.
  [[nodiscard]] std::vector<size_t> candidates(const Json& arguments) const;

 private:
  struct PatternSet;
  using Files = std::unordered_map<std::string, std::vector<size_t>>;

  /// The rules that are filed under one argument.
  struct ByArgument {
    /// False if it cannot tell.
    bool look_up(const std::string& text, std::vector<size_t>& found) const;

    std::vector<size_t> all;
    Files by_text;
    /// Also by "*.name".
    Files by_host;
    std::vector<std::pair<std::string, size_t>> patterns;
    std::shared_ptr<PatternSet> pattern_set;
  };

  std::vector<size_t> all_;
  std::vector<size_t> unfiled_;
  std::map<std::string, ByArgument> by_argument_;
};

}  // namespace policy
