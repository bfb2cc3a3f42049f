// All targets share one program, which libFuzzer runs: sandproof-fuzz --target=NAME CORPUS...

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <span>

#include "fuzz/targets.h"

namespace {

using Target = void (*)(std::string_view);

Target chosen_target = nullptr;

Target find_target(std::span<char*> words) {
  const std::map<std::string_view, Target> targets = {
      {"adapter-messages", fuzz::adapter_messages}, {"agent-documents", fuzz::agent_documents},
      {"artifact-files", fuzz::artifact_files},     {"audit-trails", fuzz::audit_trails},
      {"host-matching", fuzz::host_matching},       {"mcp-calls", fuzz::mcp_calls},
      {"mcp-replies", fuzz::mcp_replies},           {"policy-files", fuzz::policy_files},
      {"probe-frames", fuzz::probe_frames},         {"proxy-requests", fuzz::proxy_requests},
      {"report-text", fuzz::report_text},           {"results-files", fuzz::results_files},
      {"scenario-files", fuzz::scenario_files},     {"server-names", fuzz::server_names},
      {"witness-input", fuzz::witness_input},       {"launcher-files", fuzz::launcher_files},
      {"websocket-frames", fuzz::websocket_frames}, {"engine-files", fuzz::engine_files},
      {"workspace-files", fuzz::workspace_files}};
  constexpr std::string_view kOption = "--target=";
  for (const std::string_view word : words) {
    if (word.starts_with(kOption) && targets.contains(word.substr(kOption.size()))) {
      return targets.at(word.substr(kOption.size()));
    }
  }
  std::fputs("Give --target=NAME, where NAME is a directory in fuzz/corpus.\n", stderr);
  std::exit(2);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  std::signal(SIGPIPE, SIG_IGN);
  chosen_target = find_target(std::span(*words, *count));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen_target({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
