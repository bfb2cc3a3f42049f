#pragma once

#include <fmt/format.h>

#include "common/text.h"
#include "harness/cli/terminal.h"

// The lines that `sandproof doctor` prints.
namespace sandproof {

inline void report_present(std::string_view subject, const std::string& finding) {
  print(fmt::format("{}  {}: {}\n", styled(Style::good, "ok     "), common::printable_line(subject),
                    common::printable_line(finding)));
}

inline void report_missing(std::string_view subject, const std::string& finding,
                           std::string_view remedy) {
  print(fmt::format("{}  {}: {}\n    {}\n", styled(Style::doubtful, "missing"),
                    common::printable_line(subject), common::printable_line(finding),
                    common::printable(remedy_for(finding, std::string(remedy)))));
}

}  // namespace sandproof
