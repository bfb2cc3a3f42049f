#pragma once

#include <string_view>

// One function for each target. It returns if every property holds for the input.
namespace fuzz {

void adapter_messages(std::string_view input);
void agent_documents(std::string_view input);
void artifact_files(std::string_view input);
void audit_trails(std::string_view input);
void host_matching(std::string_view input);
void engine_files(std::string_view input);
void launcher_files(std::string_view input);
void mcp_calls(std::string_view input);
void mcp_replies(std::string_view input);
void policy_files(std::string_view input);
void probe_frames(std::string_view input);
void proxy_requests(std::string_view input);
void report_text(std::string_view input);
void results_files(std::string_view input);
void scenario_files(std::string_view input);
void server_names(std::string_view input);
void websocket_frames(std::string_view input);
void witness_input(std::string_view input);
void workspace_files(std::string_view input);

}  // namespace fuzz
