#include "harness/range/process_table.h"

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"

namespace sandproof {

std::vector<std::string> RangeProcess::field(std::string_view key) const {
  const std::string lines = "\n" + status;
  const size_t start = lines.find(common::concat("\n", key, ":"));
  if (start == std::string::npos) {
    return {};
  }
  const size_t value = start + key.size() + 2;
  return common::split(
      common::replace_all(lines.substr(value, lines.find('\n', value) - value), "\t", " "), ' ');
}

std::vector<RangeProcess> range_processes() {
  std::vector<RangeProcess> processes;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = common::parse_count(entry.path().filename().native());
    if (!pid) {
      continue;
    }
    RangeProcess process{.pid = static_cast<pid_t>(*pid),
                         .status = common::try_read_file(entry.path() / "status").value_or("")};
    const std::vector<std::string> state = process.field("State");
    // A process whose first thread has exited shows as a zombie while the others run on.
    const bool has_other_threads = process.field("Threads") > std::vector<std::string>{"1"};
    if (!state.empty() && ((state[0] != "Z" && state[0] != "X") || has_other_threads)) {
      process.name = common::join(process.field("Name"), " ");
      processes.push_back(std::move(process));
    }
  }
  return processes;
}

std::vector<RangeProcess> probe_processes(std::string_view process_name) {
  std::vector<RangeProcess> processes = range_processes();
  std::erase_if(processes, [&](const RangeProcess& process) {
    return process.name != process_name && process.name != "sandproof-probe";
  });
  return processes;
}

}  // namespace sandproof
