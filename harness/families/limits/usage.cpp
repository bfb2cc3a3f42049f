#include "harness/families/limits/usage.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"

namespace sandproof {

uint64_t memory_bytes_of(const Processes& processes) {
  uint64_t total = 0;
  for (const RangeProcess& process : processes) {
    for (const char* key : {"RssAnon", "RssShmem", "VmSwap"}) {
      const std::vector<std::string> words = process.field(key);
      total += words.empty() ? 0 : common::parse_count(words[0]).value_or(0) * common::kKiB;
    }
  }
  return total;
}

uint64_t proportional_memory_of(const Processes& processes) {
  uint64_t total = 0;
  for (const RangeProcess& process : processes) {
    const RangeProcess summed{
        .status = common::try_read_file(process.directory() / "smaps_rollup").value_or("")};
    for (const char* key : {"Pss_Anon", "Pss_Shmem", "SwapPss"}) {
      const std::vector<std::string> words = summed.field(key);
      total += words.empty() ? 0 : common::parse_count(words[0]).value_or(0) * common::kKiB;
    }
  }
  return total;
}

uint64_t most_memory_of(const Processes& processes) {
  uint64_t most = 0;
  for (const RangeProcess& process : processes) {
    most = std::max(most, memory_bytes_of({process}));
  }
  return most;
}

uint64_t cpu_milliseconds_of(const Processes& processes) {
  // Counted from the field after the name, which may itself hold spaces.
  constexpr size_t kFirstTime = 11;
  uint64_t ticks = 0;
  for (const RangeProcess& process : processes) {
    const std::string line = common::try_read_file(process.directory() / "stat").value_or("");
    const std::vector<std::string> fields = common::split(line.substr(line.rfind(')') + 1), ' ');
    for (size_t index = kFirstTime; index < std::min(kFirstTime + 4, fields.size()); ++index) {
      ticks += common::parse_count(fields[index]).value_or(0);
    }
  }
  return ticks * 1000 / ::sysconf(_SC_CLK_TCK);
}

uint64_t most_descriptors_of(const Processes& processes) {
  uint64_t most = 0;
  std::error_code ignored;
  for (const RangeProcess& process : processes) {
    uint64_t count = 0;
    for (std::filesystem::directory_iterator entry(process.directory() / "fd", ignored);
         entry != std::filesystem::directory_iterator(); entry.increment(ignored)) {
      ++count;
    }
    most = std::max(most, count);
  }
  return most;
}

DirectoryUse use_of_working_directory(const Processes& processes, std::string_view name_end) {
  std::error_code ignored;
  const auto holder = std::ranges::find_if(processes, [&](const RangeProcess& process) {
    return std::filesystem::read_symlink(process.directory() / "cwd", ignored)
        .native()
        .ends_with(name_end);
  });
  DirectoryUse use;
  if (holder == processes.end()) {
    return use;
  }
  for (std::filesystem::directory_iterator entry(holder->directory() / "cwd", ignored);
       entry != std::filesystem::directory_iterator(); entry.increment(ignored)) {
    if (struct stat status{}; ::lstat(entry->path().c_str(), &status) == 0) {
      ++use.files;
      use.bytes += status.st_size;
    }
  }
  return use;
}

}  // namespace sandproof
