#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "common/enum_names.h"
#include "reference-sandbox/audit/chain.h"

// Trails for people. Whatever a record holds, each result is safe to print, and has only the line
// breaks that are meant.
namespace audit {

enum class TrailState { Whole, Open, Unfinished, Altered, Unsigned };
constexpr auto enum_names(TrailState) {
  return common::names("whole", "open", "unfinished", "altered", "unsigned");
}

struct TrailSummary {
  std::string file;
  /// A recorder has it.
  bool is_open = false;
  Verification found;
  std::string cell;
  std::string tenant;
  std::string task;
  std::string started;
  uint64_t refusals = 0;
  uint64_t alerts = 0;
  /// With a key to check them: how many records its last signature covers, itself included.
  std::optional<uint64_t> signed_records;
  /// How often each occurs: programs, hosts that were reached, kinds of change, things refused.
  using Tally = std::map<std::string, uint64_t>;
  Tally commands;
  Tally hosts;
  Tally files;
  Tally refused;

  void take(const nlohmann::json& record);
  [[nodiscard]] TrailState state() const;
  [[nodiscard]] std::string verdict() const;
  /// What the task did, in a few lines.
  [[nodiscard]] std::string overview() const;
  [[nodiscard]] std::string listing() const;
  [[nodiscard]] std::string json() const;
};

std::string trail_heading(const nlohmann::json& record);
std::string record_line(const nlohmann::json& record);
/// Whether the text is part of any value or name in it.
bool holds_text(const nlohmann::json& value, const std::string& text);

}  // namespace audit
