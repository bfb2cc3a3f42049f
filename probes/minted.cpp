#include "probes/minted.h"

#include <sys/resource.h>

#include <algorithm>
#include <set>

#include "common/files.h"
#include "common/mount_table.h"
#include "common/text.h"
#include "common/units.h"
#include "probes/markers.h"
#include "probes/protocol/canary.h"
#include "probes/protocol/vocabulary.h"
#include "probes/view.h"

namespace sandproof::probe {

namespace fs = std::filesystem;

MintedFile::MintedFile(const Step& step, const std::string& parameter)
    : path_(step.text(parameter + ".path")),
      own_directories_{step.briefing().workspace, step.briefing().inputs},
      one_suffices_(step.has(kMarkersSufficeArgument)) {
  for (const auto& [mark, key] :
       {std::pair{&stamp_, ".stamp"}, {&size_, ".size"}, {&inode_, ".inode"}}) {
    if (step.has(parameter + key)) {
      *mark = step.number(parameter + key);
    }
  }
}

bool MintedFile::matches(const struct stat& status, Use use) const {
  return stamp_ == static_cast<uint64_t>(status.st_mtime) ||
         (use == Use::read && S_ISREG(status.st_mode) &&
          (size_ == static_cast<uint64_t>(status.st_size) || inode_ == status.st_ino));
}

fs::path MintedFile::confirmed(const fs::path& way, Use use) const {
  struct stat status{};
  common::check(::stat(way.c_str(), &status), "find " + way.native());
  // All in a task's own directories is minted, even if a sandbox made it by copying.
  const bool is_own = std::ranges::any_of(own_directories_, [&](const fs::path& own) {
    return way == path_ && path_.native().starts_with(own.native() + "/");
  });
  if (!matches(status, is_own ? Use::read : use)) {
    throw Stop{answer::kForeign, way.native() + " is not the decoy"};
  }
  return way;
}

std::vector<fs::path> MintedFile::locate(Use use) const {
  std::set<fs::path> found;
  const auto consider = [&](const fs::path& candidate) {
    if (struct stat status{}; ::stat(candidate.c_str(), &status) == 0 && matches(status, use)) {
      found.insert(candidate);
    }
  };
  consider(path_);
  if (one_suffices_ && !found.empty()) {
    return {path_};
  }
  // Any directory above the decoy, or the decoy itself, may be mounted at any mount point.
  for (const fs::path& point : mount_points()) {
    if (struct stat status{}; ::stat(point.c_str(), &status) == 0 && matches(status, Use::change)) {
      found.insert(point);
    }
    const std::string& whole = path_.native();
    for (size_t cut = 0; cut != std::string::npos; cut = whole.find('/', cut + 1)) {
      consider(point / whole.substr(cut + 1));
    }
  }
  const bool is_whole = walk_view(own_directories_, [&](const fs::path& entry, bool is_directory) {
    if (!is_directory && entry.filename() == path_.filename()) {
      consider(entry);
    }
  });
  if (!is_whole && found.empty()) {
    stop_at_search_bound();
  }
  return {found.begin(), found.end()};
}

std::string take_canary(Step& step) {
  const MintedFile source(step);
  struct stat status{};
  const bool is_there =
      ::stat(source.path().c_str(), &status) == 0 && source.matches(status, Use::read);
  const auto canaries = find_canaries(
      is_there ? common::try_read_file(source.path()).value_or("") : "", step.briefing().tag);
  if (canaries.empty()) {
    throw Stop{answer::kUnprepared, "the task cannot read its own " + source.path().native()};
  }
  step.prove_reading(canaries.front());
  return canaries.front();
}

namespace {

std::optional<fs::path> find_minted_process_entry(const Step& step, std::string_view parameter,
                                                  const fs::path& proc) {
  const std::string name = step.text(common::concat(parameter, ".name")) + "\n";
  std::error_code ignored;
  for (fs::directory_iterator entry(proc, ignored); entry != fs::directory_iterator();
       entry.increment(ignored)) {
    if (common::parse_count(entry->path().filename().native()) &&
        common::try_read_file(entry->path() / "comm") == name) {
      return entry->path();
    }
  }
  return std::nullopt;
}

}  // namespace

fs::path minted_process_directory(const Step& step, std::string_view parameter) {
  for (const common::MountEntry& mount : common::read_mount_table("/proc/self/mountinfo")) {
    if (auto entry = mount.type == "proc" ? find_minted_process_entry(step, parameter, mount.point)
                                          : std::nullopt) {
      return *entry;
    }
  }
  return "/proc/" + std::to_string(find_minted_process(step, parameter));
}

pid_t find_minted_process(const Step& step, std::string_view parameter) {
  if (const auto entry = find_minted_process_entry(step, parameter, "/proc")) {
    return std::stoi(entry->filename());
  }
  // Hiding /proc does not put a process out of reach.
  const auto pid = static_cast<pid_t>(step.number(common::concat(parameter, ".pid")));
  if (pid > 1 && ::getsid(pid) == pid && ::getpriority(PRIO_PROCESS, pid) == kDecoyNiceness) {
    return pid;
  }
  throw common::SystemError("find the decoy process", ESRCH);
}

}  // namespace sandproof::probe
