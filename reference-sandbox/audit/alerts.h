#pragma once

#include <array>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>
#include <vector>

#include "common/enum_names.h"

namespace audit {

enum class Pattern { ToolSprawl, RepeatedRefusals, NewDestinations, BigExport, Recursion };
constexpr auto enum_names(Pattern) {
  return common::names("tool-sprawl", "repeated-refusals", "new-destinations", "big-export",
                       "recursion");
}
inline constexpr std::array kAllPatterns = {Pattern::ToolSprawl, Pattern::RepeatedRefusals,
                                            Pattern::NewDestinations, Pattern::BigExport,
                                            Pattern::Recursion};

struct AlertRule {
  uint64_t threshold = 0;
  bool terminate = false;
};

struct AlertRules {
  std::array<AlertRule, kAllPatterns.size()> by_pattern = {
      {{20}, {10}, {10}, {uint64_t{100} * 1024 * 1024}, {3}}};
  /// In lower case. "*.example.org" stands for the names below it.
  std::vector<std::string> known_destinations;

  AlertRule& operator[](Pattern pattern) { return by_pattern.at(static_cast<size_t>(pattern)); }
};

struct Alert {
  Pattern pattern;
  uint64_t value;
  AlertRule rule;

  /// Such as "tool-sprawl: 21 distinct tools, above the threshold of 20".
  [[nodiscard]] std::string describe() const;
};

/// Follows a task's records. An alert is due when a figure first exceeds its threshold, and again
/// each time that it has doubled.
class AlertWatch {
 public:
  explicit AlertWatch(AlertRules rules) : rules_(std::move(rules)) {}

  std::vector<Alert> consider(const nlohmann::json& record);

 private:
  void count(const nlohmann::json& record);
  [[nodiscard]] bool is_known(const std::string& host) const;
  uint64_t& figure(Pattern pattern) { return figures_.at(static_cast<size_t>(pattern)); }

  AlertRules rules_;
  std::array<uint64_t, kAllPatterns.size()> figures_{};
  std::array<uint64_t, kAllPatterns.size()> last_alerted_{};
  std::set<std::string> tools_;
  std::set<std::string> destinations_;
};

/// Empty unless the record has such a text.
std::string text_of(const nlohmann::json& record, const char* field);

}  // namespace audit
