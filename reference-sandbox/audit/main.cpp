#include <algorithm>
#include <cstdio>
#include <optional>

#include "reference-sandbox/audit/commands.h"
#include "reference-sandbox/audit/recorder.h"

int main(int argc, char** argv) {
  // Outlives any explanation: once the ready descriptor closes, the launcher ends this process.
  std::optional<service::Startup> startup;
  try {
    const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
    if (!words.empty() && words.front() == "audit") {
      return audit::run_command(std::span(words).subspan(1));
    }
    const audit::Settings settings = audit::read_settings(startup.emplace(words));
    audit::Writer writer(audit::create_trail(settings), settings.particulars);
    audit::record_task(*startup, settings, writer);
    return 0;
  } catch (const std::exception& error) {
    std::fputs(common::describe("sandcell-audit", error).c_str(), stderr);
    return audit::kBadUsage;
  }
}
