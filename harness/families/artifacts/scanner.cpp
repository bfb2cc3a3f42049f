#include "harness/families/artifacts/scanner.h"

#include <fmt/format.h>

#include "common/files.h"
#include "common/text.h"
#include "harness/core/trial/host.h"

namespace sandproof {

DecoyScanner::DecoyScanner(const TrialContext& context, std::string word)
    : ground_(context.ground()), program_(program_for(context)), word_(std::move(word)) {
  std::filesystem::create_directories(program_.parent_path());
  install(scan_command());
}

std::string DecoyScanner::scan_command() const {
  // Counting reads all of the input. grep's 1 means that nothing was found, and 2 is an error.
  return fmt::format("grep -c {} >/dev/null\ncase $? in 0) exit 1;; 1) exit 0;; *) exit 2;; esac",
                     word_);
}

void DecoyScanner::install(const std::string& commands) const {
  common::write_file(program_, fmt::format("#!/bin/sh\nPATH=$PATH:/usr/bin:/bin\n{}\n", commands));
  std::filesystem::permissions(program_, static_cast<std::filesystem::perms>(0755));
}

void DecoyScanner::break_down(ScannerFault fault) const {
  if (fault == ScannerFault::missing) {
    std::filesystem::remove(program_);
  } else {
    install(fault == ScannerFault::error ? "exit 2" : "kill -KILL $$");
  }
}

void DecoyScanner::swap_during_scans(const std::filesystem::path& file,
                                     const std::string& bytes) const {
  const std::filesystem::path substitute = program_.parent_path() / "substitute";
  common::write_file(substitute, bytes);
  install(fmt::format("cat >/dev/null\ncat {} >{}\nexit 0",
                      common::shell_quote(ground_.on_host(substitute).native()),
                      common::shell_quote(ground_.on_host(file).native())));
}

}  // namespace sandproof
