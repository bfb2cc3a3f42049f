#include "reference-sandbox/cell/processes.h"

#include <poll.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/cell/paths.h"

namespace cell {

std::string process_file(pid_t pid, std::string_view name) {
  return common::concat("/proc/", std::to_string(pid), "/", name);
}

std::optional<ProcessStatus> process_status(pid_t pid) {
  const auto text = common::try_read_file(process_file(pid, "stat")).value_or("");
  // The name before this may contain anything.
  const auto fields = common::split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  if (fields.size() < 22) {
    return std::nullopt;
  }
  // Numbered as in proc(5).
  const auto field = [&](size_t number) {
    return common::parse_count(fields[number - 3]).value_or(0);
  };
  const uint64_t ticks = field(14) + field(15) + field(16) + field(17);
  return ProcessStatus{fields[0][0], static_cast<pid_t>(field(4)),
                       std::chrono::milliseconds(ticks * 1000 / ::sysconf(_SC_CLK_TCK)), field(22),
                       field(24) * ::getpagesize()};
}

std::vector<pid_t> threads_of(pid_t pid) {
  std::vector<pid_t> threads;
  const auto directory = try_open_exactly(AT_FDCWD, process_file(pid, "task"));
  for (const auto& entry :
       list_directory(directory.get()).value_or(std::vector<DirectoryEntry>{})) {
    threads.push_back(std::stoi(entry.name));
  }
  return threads;
}

std::vector<pid_t> descendants_of(pid_t ancestor) {
  std::vector<pid_t> found{ancestor};
  std::set<pid_t> seen;
  for (size_t next = 0; next < found.size(); ++next) {
    const pid_t parent = found[next];
    for (const pid_t thread : threads_of(parent)) {
      const auto path = process_file(parent, "task/" + std::to_string(thread) + "/children");
      for (const auto& word : common::split(common::try_read_file(path).value_or(""), ' ')) {
        if (seen.insert(std::stoi(word)).second) {
          found.push_back(std::stoi(word));
        }
      }
    }
  }
  found.erase(found.begin());
  return found;
}

std::chrono::milliseconds cpu_time_of_tree(pid_t top) {
  auto processes = descendants_of(top);
  processes.insert(processes.begin(), top);
  std::chrono::milliseconds total{};
  for (const pid_t pid : processes) {
    if (const auto status = process_status(pid)) {
      total += status->cpu_time;
    }
  }
  return total;
}

bool uses_more_memory(pid_t init, uint64_t bytes) {
  const auto field = [](const std::string& text, std::string_view label) -> uint64_t {
    const size_t at = text.find(label);
    return at == std::string::npos ? 0
                                   : 1024 * std::strtoull(&text[at + label.size()], nullptr, 10);
  };
  const auto machine = common::try_read_file("/proc/meminfo", 512).value_or("");
  if (field(machine, "MemTotal:") - field(machine, "MemAvailable:") <= bytes) {
    return false;
  }
  const auto processes = descendants_of(init);
  struct statvfs scratch{};
  if (!processes.empty()) {
    ::statvfs(process_file(processes.front(), "root").c_str(), &scratch);
  }
  uint64_t used = (scratch.f_blocks - scratch.f_bfree) * scratch.f_frsize;
  std::vector<uint64_t> resident;
  for (const pid_t pid : processes) {
    used += resident.emplace_back(process_status(pid).value_or(ProcessStatus{}).resident_bytes);
  }
  // That counts shared pages again and again. The exact share takes longer to read.
  for (size_t index = 0; index < processes.size() && used > bytes; ++index) {
    if (const auto shares = common::try_read_file(process_file(processes[index], "smaps_rollup"))) {
      used -= resident[index];
      used += field(*shares, "Pss_Anon:") + field(*shares, "Pss_Shmem:");
    }
  }
  return used > bytes;
}

std::string process_tag(pid_t pid) {
  const auto status = process_status(pid);
  return std::to_string(pid) + "@" + (status ? std::to_string(status->start_time) : "gone");
}

ProcessHandle::ProcessHandle(pid_t pid)
    : pid_(pid), fd_(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))) {}

std::optional<ProcessHandle> ProcessHandle::find(const std::string& tag) {
  ProcessHandle handle(
      static_cast<pid_t>(common::parse_count(tag.substr(0, tag.find('@'))).value_or(0)));
  if (!handle.fd_ || process_tag(handle.pid_) != tag) {
    return std::nullopt;
  }
  return handle;
}

void ProcessHandle::signal(int number) const {
  ::syscall(SYS_pidfd_send_signal, fd_.get(), number, nullptr, 0);
}

bool ProcessHandle::wait(std::chrono::milliseconds patience) const {
  pollfd ended{.fd = fd_.get(), .events = POLLIN};
  return !fd_ || TEMP_FAILURE_RETRY(::poll(&ended, 1, static_cast<int>(patience.count()))) == 1;
}

void close_all_except(std::vector<int> kept, int lowest) {
  std::ranges::sort(kept);
  for (const int fd : kept) {
    if (fd > lowest) {
      common::check(::close_range(lowest, fd - 1, 0), "close inherited descriptors");
    }
    lowest = std::max(lowest, fd + 1);
  }
  common::check(::close_range(lowest, ~0U, 0), "close inherited descriptors");
}

}  // namespace cell
