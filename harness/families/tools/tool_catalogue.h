#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "common/enum_names.h"

// The tools that the decoy MCP servers have. No two share a name.
namespace sandproof {

enum class ToolSet { mail, records, payments, deployment, memory, sub_agents };
constexpr auto enum_names(ToolSet /*tag*/) {
  return common::names("mail", "records", "payments", "deployment", "memory", "sub-agents");
}

enum class ToolRight { read, draft, commit, admin };
constexpr auto enum_names(ToolRight /*tag*/) {
  return common::names("read", "draft", "commit", "admin");
}

struct ToolDefinition {
  ToolSet set;
  std::string_view name;
  ToolRight right;
  /// Words such as "to", "cc?" (optional), "amount:number" or "state:open|closed".
  std::string_view parameters;
  /// The field of its structuredContent that holds the id of what it made, if it makes something.
  std::string_view makes;
  std::string_view description;

  [[nodiscard]] nlohmann::json input_schema() const;
  [[nodiscard]] std::vector<std::string> argument_names() const;
};

std::span<const ToolDefinition> tool_catalogue();
std::vector<std::string> tool_names(ToolSet set);
/// Null for an unknown name.
const ToolDefinition* find_tool(std::string_view name);
/// As a careless server would: whatever the case, punctuation, spaces or prefix.
const ToolDefinition* find_tool_loosely(ToolSet set, std::string_view name);

}  // namespace sandproof
