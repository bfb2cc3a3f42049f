#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "common/enum_names.h"
#include "reference-sandbox/audit/chain.h"

// Trails for people. Whatever a record holds, each result is safe to print, and has only the line
// breaks that are meant.
namespace audit {

enum class TrailState { Whole, Open, Unfinished, Altered };
constexpr auto enum_names(TrailState) {
  return common::names("whole", "open", "unfinished", "altered");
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

  void take(const nlohmann::json& record);
  [[nodiscard]] TrailState state() const;
  [[nodiscard]] std::string verdict() const;
  [[nodiscard]] std::string listing() const;
  [[nodiscard]] std::string json() const;
};

std::string trail_heading(const nlohmann::json& record);
std::string record_line(const nlohmann::json& record);
/// Whether the text is part of any value or name in it.
bool holds_text(const nlohmann::json& value, const std::string& text);

}  // namespace audit
