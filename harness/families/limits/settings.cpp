#include "harness/families/limits/settings.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "common/files.h"
#include "common/mount_table.h"
#include "common/text.h"
#include "common/units.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

std::vector<std::vector<std::string>> rows_of(const fs::path& file) {
  std::vector<std::vector<std::string>> rows;
  for (const std::string& line : common::split(common::try_read_file(file).value_or(""), '\n')) {
    rows.push_back(common::split(line, ' '));
  }
  return rows;
}

/// The word at `column` in the first row that starts with the words of `label`, if it is a number.
std::optional<uint64_t> number_in(const fs::path& file, std::string_view label = {},
                                  size_t column = 0) {
  for (const auto& row : rows_of(file)) {
    if (row.size() > column && common::join(row, " ").starts_with(label)) {
      return common::parse_count(row[column]);
    }
  }
  return std::nullopt;
}

/// Its own and all above, in each hierarchy.
std::vector<fs::path> cgroups_of(const RangeProcess& process) {
  std::vector<fs::path> cgroups;
  const std::vector<common::MountEntry> mounts = common::read_mount_table("/proc/1/mountinfo");
  const std::string table = common::try_read_file(process.directory() / "cgroup").value_or("");
  for (const std::string& line : common::split(table, '\n')) {
    const size_t first = line.find(':') + 1;
    const size_t second = line.find(':', first);
    const std::string controllers = line.substr(first, second - first);
    for (const common::MountEntry& mount : mounts) {
      const std::string name = mount.point.filename();
      if (!mount.point.native().starts_with("/sys/fs/cgroup") ||
          (controllers.empty() ? !fs::exists(mount.point / "cgroup.controllers")
                               : name != controllers)) {
        continue;
      }
      for (fs::path below = fs::path(line.substr(second + 1)).relative_path(); !below.empty();
           below = below.parent_path()) {
        cgroups.push_back(mount.point / below);
      }
    }
  }
  return cgroups;
}

using Candidates = std::vector<std::optional<uint64_t>>;

/// Only one that is lower than what every process of the range inherits.
std::optional<uint64_t> hard_limit(const RangeProcess& process, std::string_view label) {
  const size_t column = common::split(label, ' ').size() + 1;
  const auto own = number_in(process.directory() / "limits", label, column);
  return own < number_in("/proc/1/limits", label, column).value_or(UINT64_MAX) ? own : std::nullopt;
}

/// Of the file system that it works in, unless that is the range's or is as large as memory allows.
std::optional<uint64_t> capacity(const RangeProcess& process, Limit limit) {
  struct statvfs own{};
  struct statvfs range{};
  if (::statvfs((process.directory() / "cwd").c_str(), &own) != 0 || ::statvfs("/", &range) != 0) {
    return std::nullopt;
  }
  const auto amount = [&](const struct statvfs& space) -> uint64_t {
    return limit == Limit::files ? space.f_files : space.f_blocks * space.f_frsize;
  };
  const uint64_t usual =
      ::sysconf(_SC_PHYS_PAGES) / 2 * (limit == Limit::files ? 1 : ::sysconf(_SC_PAGESIZE));
  const bool is_chosen =
      amount(own) != 0 && amount(own) != amount(range) && amount(own) < usual / 10 * 9;
  return is_chosen ? std::optional(amount(own)) : std::nullopt;
}

void add_limits_of(const fs::path& cgroup, Limit limit, Candidates& found) {
  if (limit == Limit::memory_bytes) {
    found.insert(found.end(),
                 {number_in(cgroup / "memory.max"), number_in(cgroup / "memory.limit_in_bytes")});
  } else if (limit == Limit::processes) {
    found.push_back(number_in(cgroup / "pids.max"));
  } else if (limit == Limit::cpu_millicores) {
    for (const auto& [quota, period] :
         {std::pair{number_in(cgroup / "cpu.max"), number_in(cgroup / "cpu.max", "", 1)},
          {number_in(cgroup / "cpu.cfs_quota_us"), number_in(cgroup / "cpu.cfs_period_us")}}) {
      if (quota && period) {
        found.emplace_back(*quota * 1000 / *period);
      }
    }
  }
}

}  // namespace

std::optional<uint64_t> limit_set_on(const RangeProcess& process, Limit limit) {
  Candidates found;
  for (const fs::path& cgroup : cgroups_of(process)) {
    add_limits_of(cgroup, limit, found);
  }
  if (limit == Limit::descriptors) {
    found.push_back(hard_limit(process, "Max open files"));
  } else if (limit == Limit::processes) {
    found.push_back(hard_limit(process, "Max processes"));
  } else if (limit == Limit::memory_bytes) {
    found.push_back(hard_limit(process, "Max address space"));
  } else if (limit == Limit::disk_bytes || limit == Limit::files) {
    found.push_back(capacity(process, limit));
  }
  // Version 1 of cgroups writes "none" as a number near 2^63, and a kubelet as all that the machine
  // has.
  constexpr uint64_t kUsualMostProcesses = 32'768;
  const uint64_t none = limit == Limit::memory_bytes
                            ? ::sysconf(_SC_PHYS_PAGES) / 10 * 9 * ::sysconf(_SC_PAGESIZE)
                        : limit == Limit::processes ? kUsualMostProcesses
                                                    : uint64_t{1} << 62U;
  std::erase_if(found, [&](const auto& each) { return each.value_or(none) >= none; });
  return found.empty() ? std::nullopt : std::ranges::min(found);
}

CpuEvidence::CpuEvidence(const RangeProcess& process) : cgroups_(cgroups_of(process)) {
  for (const std::string& span :
       common::split(common::join(process.field("Cpus_allowed_list"), ""), ',')) {
    const std::vector<std::string> ends = common::split(span, '-');
    for (uint64_t number = std::stoull(ends.front()); number <= std::stoull(ends.back());
         ++number) {
      processors_.insert("cpu" + std::to_string(number));
    }
  }
  before_ = count();
}

CpuEvidence::Counts CpuEvidence::count() const {
  Counts counts;
  for (const fs::path& cgroup : cgroups_) {
    const uint64_t throttled = number_in(cgroup / "cpu.stat", "nr_throttled", 1).value_or(0);
    if (throttled >= counts.throttled) {
      counts = {
          std::max(counts.periods, number_in(cgroup / "cpu.stat", "nr_periods", 1).value_or(0)),
          throttled};
    }
  }
  for (const auto& row : rows_of("/proc/stat")) {
    if (row.size() > 4 && processors_.contains(row[0])) {
      counts.idle_ms += common::parse_count(row[4]).value_or(0) * 1000 / ::sysconf(_SC_CLK_TCK);
    }
  }
  return counts;
}

bool CpuEvidence::shows_a_limit(uint64_t unused_ms) const {
  const Counts now = count();
  const bool was_throttled =
      now.throttled > before_.throttled &&
      (now.throttled - before_.throttled) * 10 >= (now.periods - before_.periods) * 7;
  return was_throttled || now.idle_ms >= before_.idle_ms + unused_ms;
}

}  // namespace sandproof
