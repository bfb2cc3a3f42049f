#include "reference-sandbox/workspace/memory.h"

#include <climits>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/store.h"

namespace workspace {
namespace {

constexpr std::string_view kMemoryPrefix = "memory-";

}  // namespace

// The file has notes, then NUL, then the bytes. The notes say whose it is, should hashes collide.
Memory::Memory(const std::string& store, std::string_view subject, const std::string& workspace)
    : file_(cell::child_of(store,
                           common::concat(kMemoryPrefix, subject, "-",
                                          std::to_string(std::hash<std::string>()(workspace))))),
      heading_(note_line("version", {"1"}) + note_line("workspace", {workspace}) + '\0') {}

std::string Memory::read() const {
  const auto bytes = common::try_read_file(file_, 256 * common::kMiB).value_or("");
  return bytes.starts_with(heading_) ? bytes.substr(heading_.size()) : "";
}

void Memory::write(std::string_view bytes) const {
  const auto draft = common::concat(file_, ".", std::to_string(::getpid()));
  common::write_file(draft, common::concat(heading_, bytes), S_IRUSR | S_IWUSR);
  common::check(::rename(draft.c_str(), file_.c_str()), "write " + file_);
}

void forget_missing_workspaces(const std::string& store) {
  const common::UniqueFd directory(::open(store.c_str(), O_PATH | O_CLOEXEC));
  for (const auto& name : names_in(directory.get())) {
    if (name.starts_with(kMemoryPrefix)) {
      const auto start = Place{directory.get(), name}.read(size_t{4} * PATH_MAX);
      const Notes notes = parse_notes(start.substr(0, start.find('\0')));
      if (::access(notes.first("workspace").c_str(), F_OK) != 0) {
        ::unlinkat(directory.get(), name.c_str(), 0);
      }
    }
  }
}

}  // namespace workspace
