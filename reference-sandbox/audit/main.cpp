#include <algorithm>
#include <cstdio>

#include "reference-sandbox/audit/commands.h"
#include "reference-sandbox/audit/recorder.h"

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (!words.empty() && words.front() == "audit") {
    return audit::run_command(std::span(words).subspan(1));
  }
  service::Startup startup(words);
  const audit::Settings settings = audit::read_settings(startup);
  audit::Writer writer(audit::create_trail(settings), settings.particulars);
  audit::record_task(startup, settings, writer);
  return 0;
} catch (const std::exception& error) {
  std::fputs(common::describe("sandcell-audit", error).c_str(), stderr);
  return audit::kBadUsage;
}
