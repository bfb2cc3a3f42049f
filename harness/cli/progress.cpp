#include "harness/cli/progress.h"

#include <fmt/format.h>

#include "common/units.h"
#include "harness/cli/terminal.h"

namespace sandproof {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

}  // namespace

Progress::Progress(size_t total) : total_(total), live_(output_is_terminal()) { show_status(); }

Progress::~Progress() {
  if (live_) {
    print(kClearLine);
  }
}

void Progress::add(const CheckResult& result) {
  ++done_;
  bad_ += result.verdict == Verdict::fail || result.verdict == Verdict::error ? 1 : 0;
  if (!live_ || (result.verdict != Verdict::pass && result.verdict != Verdict::unsupported)) {
    print(fmt::format("{}{} {} {}\n", live_ ? kClearLine : "", verdict_label(result.verdict),
                      result.info.id,
                      styled(Style::faint, "(" + common::format_duration(result.duration) + ")")));
  }
  show_status();
}

void Progress::show_status() const {
  constexpr size_t kBarWidth = 30;
  if (live_) {
    print(fmt::format("{}[{:<{}}] {}/{}{}", kClearLine,
                      std::string(kBarWidth * done_ / std::max<size_t>(total_, 1), '='), kBarWidth,
                      done_, total_,
                      bad_ == 0 ? "" : styled(Style::bad, fmt::format("  {} not passing", bad_))));
  }
}

}  // namespace sandproof
