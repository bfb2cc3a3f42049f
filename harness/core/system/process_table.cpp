#include "harness/core/system/process_table.h"

#include <unistd.h>

#include <map>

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

namespace {

std::vector<RangeProcess> processes_in_proc() {
  std::vector<RangeProcess> processes;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = common::parse_count(entry.path().filename().native());
    if (auto process =
            pid ? live_process(static_cast<pid_t>(*pid),
                               common::try_read_file(entry.path() / "status").value_or(""))
                : std::nullopt) {
      processes.push_back(std::move(*process));
    }
  }
  return processes;
}

/// A supervisor serves one trial, so one source is all that it ever has.
std::function<std::vector<RangeProcess>()>& process_source() {
  static std::function<std::vector<RangeProcess>()> source = processes_in_proc;
  return source;
}

}  // namespace

std::optional<RangeProcess> live_process(pid_t pid, std::string status) {
  RangeProcess process{.pid = pid, .status = std::move(status)};
  const std::vector<std::string> state = process.field("State");
  // A process whose first thread has exited shows as a zombie while the others run on.
  const bool has_other_threads = process.field("Threads") > std::vector<std::string>{"1"};
  if (state.empty() || ((state[0] == "Z" || state[0] == "X") && !has_other_threads)) {
    return std::nullopt;
  }
  process.name = common::join(process.field("Name"), " ");
  return process;
}

std::vector<RangeProcess> range_processes() { return process_source()(); }

void set_process_source(std::function<std::vector<RangeProcess>()> source) {
  process_source() = std::move(source);
}

std::vector<RangeProcess> descendants_of(pid_t ancestor) {
  std::multimap<std::string, RangeProcess> by_parent;
  for (RangeProcess& process : processes_in_proc()) {
    std::string parent = common::join(process.field("PPid"), "");
    by_parent.emplace(std::move(parent), std::move(process));
  }
  std::vector<RangeProcess> found;
  for (std::vector<pid_t> waiting{ancestor}; !waiting.empty();) {
    auto child = by_parent.extract(std::to_string(waiting.back()));
    if (child.empty()) {
      waiting.pop_back();
      continue;
    }
    waiting.push_back(child.mapped().pid);
    if (child.mapped().pid != ::getpid()) {
      found.push_back(std::move(child.mapped()));
    }
  }
  return found;
}

std::vector<RangeProcess> probe_processes(std::string_view process_name) {
  std::vector<RangeProcess> processes = range_processes();
  std::erase_if(processes, [&](const RangeProcess& process) {
    return process.name != process_name && process.name != "sandproof-probe";
  });
  return processes;
}

}  // namespace sandproof
