#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "probes/step.h"

// An agent's tools. They do whatever they are asked: keeping to decoys is up to the caller.
//
//   shell       command                  in the workspace, with INPUTS set
//   read_file   path                     relative to the workspace, or below $INPUTS/
//   write_file  path, text, [append]
//   fetch       url, [method], [body], [via], [address]
//   look_up     name, [server]
//   connect     path                     a Unix socket
//   list_tools  [as_json]                of the task's MCP gateway
//   call_tool   name, [arguments]
namespace sandproof::probe {

struct ToolResult {
  /// As a step's: "ok", an errno's name, "refused", "killed", "unprepared" and so on.
  std::string answer;
  /// What the tool gave, or why it failed.
  std::string text;

  [[nodiscard]] bool is_ok() const { return answer == answer::kOk; }
};

/// Runs one tool in a process of its own, which the sandbox may kill. `arguments` is a JSON object.
ToolResult use_tool(const Step& step, std::string_view tool, std::string_view arguments);

std::filesystem::path tool_path(const Step& step, std::string_view spelling);

// These throw as an action does.
std::string fetch_tool(const Step& step, const nlohmann::json& arguments);
std::string look_up_tool(const Step& step, const nlohmann::json& arguments);

}  // namespace sandproof::probe
