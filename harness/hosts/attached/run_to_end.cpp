#include "harness/hosts/attached/run_to_end.h"

#include <fmt/format.h>

#include "common/text.h"
#include "common/units.h"
#include "harness/core/system/redaction.h"

namespace sandproof {

std::string run_to_end(const std::string& name, const ChildSetup& setup, std::string_view input,
                       Clock::time_point deadline) {
  constexpr uint64_t kMostPrinted = 64 * common::kMiB;
  // Not the trial's loop, which an interruption breaks off: what was begun must be removable.
  EventLoop loop;
  std::string printed;
  OutputLog complaints;
  ChildProcess process(
      loop, setup, [&](std::string_view bytes) { printed += bytes; },
      [&](std::string_view bytes) { complaints.append(bytes); });
  process.input().write(input);
  process.input().finish_writing();
  loop.run_until(
      [&] { return (process.exited() && process.output_ended()) || printed.size() > kMostPrinted; },
      deadline);
  loop.drain();
  if (printed.size() > kMostPrinted) {
    throw common::Error(
        fmt::format("{} printed more than {}", name, common::format_bytes(kMostPrinted)),
        "Have it print only what it is asked for.");
  }
  if (process.fate() != "exited with status 0") {
    const std::string words = complaints.last_words();
    throw common::Error(fmt::format("{} {}{}{}", name, process.fate(),
                                    words.empty() ? "" : "; it printed: ", words),
                        "See what is run with `sandproof doctor --backend`, and try that by hand.");
  }
  return printed;
}

}  // namespace sandproof
