// Runs in a cell: reads a file on standard input, and prints the report. It is a program of its own
// so that the gateway loads no parser.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <span>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/artifacts/inspect/examination.h"

namespace artifacts {
namespace {

void lower_limit(int resource, rlim_t value) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, value);
  common::check(::setrlimit(resource, &limit), "limit the inspector");
}

void inspect_here(std::span<const std::string> words) {
  const auto count = [&](size_t index) {
    const auto value = words.size() == 5 ? common::parse_count(words[index]) : std::nullopt;
    if (!value) {
      throw common::InputError("wrong arguments", "sandcell export runs this in a cell.");
    }
    return *value;
  };
  const uint64_t size = count(1);
  const Bounds bounds{count(2), count(3), count(4)};
  // With no second process, the limit of one address space is the limit of the cell.
  lower_limit(RLIMIT_NPROC, 0);
  lower_limit(RLIMIT_CORE, 0);
  lower_limit(RLIMIT_AS, 512 * common::kMiB + 6 * (size + bounds.expanded_bytes));
  std::setlocale(LC_CTYPE, "C.UTF-8");  // For the names in archives.
  const std::string bytes = common::read_up_to(STDIN_FILENO, size + 1);
  if (bytes.size() != size) {
    throw common::Error("the file did not arrive whole");
  }
  const Report report = Examination(bounds).run(common::from_hex(words[0]).value_or(""), bytes);
  common::write_all(STDOUT_FILENO, to_json(report));
}

}  // namespace
}  // namespace artifacts

int main(int argc, char** argv) try {
  artifacts::inspect_here(std::vector<std::string>(argv + std::min(argc, 1), argv + argc));
} catch (const std::exception& error) {
  std::fputs(common::describe("sandcell-inspect", error).c_str(), stderr);
  return 1;
}
