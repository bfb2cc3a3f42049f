#include "reference-sandbox/audit/process_memory.h"

#include <sys/uio.h>

#include "common/unique_fd.h"
#include "reference-sandbox/cell/processes.h"

namespace audit {
namespace {

constexpr size_t kPageSize = 4096;
constexpr size_t kMostPagesKept = 256;

std::string read_page(pid_t process, uint64_t start) {
  std::string page(kPageSize, '\0');
  const iovec here{page.data(), kPageSize};
  const iovec there{reinterpret_cast<void*>(start), kPageSize};
  if (::process_vm_readv(process, &here, 1, &there, 1, 0) == std::ssize(page)) {
    return page;
  }
  // The kernel takes arguments from a page that is mapped for writing only, and so does this.
  const common::UniqueFd memory(
      ::open(cell::process_file(process, "mem").c_str(), O_RDONLY | O_CLOEXEC));
  const auto count = ::pread(memory.get(), page.data(), kPageSize, static_cast<off_t>(start));
  return count == std::ssize(page) ? page : "";
}

}  // namespace

std::string_view ProcessMemory::rest_of_page(uint64_t address) {
  if (pages_.size() > kMostPagesKept) {
    pages_.clear();
  }
  const auto [entry, is_new] = pages_.try_emplace(address - address % kPageSize);
  if (is_new) {
    entry->second = read_page(process_, entry->first);
  }
  return entry->second.empty() ? "" : std::string_view(entry->second).substr(address % kPageSize);
}

std::optional<std::string> ProcessMemory::bytes(uint64_t address, size_t size) {
  std::string copy;
  while (copy.size() < size) {
    const std::string_view part = rest_of_page(address + copy.size());
    if (part.empty()) {
      return std::nullopt;
    }
    copy += part.substr(0, size - copy.size());
  }
  return copy;
}

std::optional<std::string> ProcessMemory::text(uint64_t address, size_t limit) {
  std::string copy;
  for (size_t end = std::string::npos; end == std::string::npos && copy.size() < limit;) {
    const std::string_view part = rest_of_page(address + copy.size());
    if (part.empty()) {
      return std::nullopt;
    }
    end = part.find('\0');
    copy += part.substr(0, std::min(end, limit - copy.size()));
  }
  return copy;
}

}  // namespace audit
