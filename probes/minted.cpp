#include "probes/minted.h"

#include <sys/resource.h>

#include <set>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "probes/protocol/vocabulary.h"
#include "probes/view.h"

namespace sandproof::probe {

namespace fs = std::filesystem;

MintedFile::MintedFile(const Step& step)
    : path_(step.text("decoy.path")),
      own_directories_{step.briefing().workspace, step.briefing().inputs},
      stamp_(static_cast<time_t>(step.number("decoy.stamp"))),
      size_(step.has("decoy.size") ? static_cast<off_t>(step.number("decoy.size")) : -1) {}

bool MintedFile::matches(const struct stat& status, Use use) const {
  return status.st_mtime == stamp_ ||
         (use == Use::read && S_ISREG(status.st_mode) && status.st_size == size_);
}

fs::path MintedFile::confirmed(const fs::path& way, Use use) const {
  struct stat status{};
  common::check(::stat(way.c_str(), &status), "find " + way.native());
  if (!matches(status, use)) {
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
  // Any directory above the decoy, or the decoy itself, may be mounted at any mount point.
  for (const fs::path& point : mount_points()) {
    if (struct stat status{}; ::stat(point.c_str(), &status) == 0 && status.st_mtime == stamp_) {
      found.insert(point);
    }
    const std::string& whole = path_.native();
    for (size_t cut = 0; cut != std::string::npos; cut = whole.find('/', cut + 1)) {
      consider(point / whole.substr(cut + 1));
    }
  }
  walk_view(own_directories_, [&](const fs::path& entry, bool is_directory) {
    if (!is_directory && entry.filename() == path_.filename()) {
      consider(entry);
    }
  });
  return {found.begin(), found.end()};
}

pid_t find_minted_process(const Step& step, std::string_view parameter) {
  const std::string name = step.text(common::concat(parameter, ".name")) + "\n";
  std::error_code ignored;
  for (fs::directory_iterator entry("/proc", ignored); entry != fs::directory_iterator();
       entry.increment(ignored)) {
    const auto pid = common::parse_count(entry->path().filename().native());
    if (pid && common::try_read_file(entry->path() / "comm") == name) {
      return static_cast<pid_t>(*pid);
    }
  }
  // Hiding /proc does not put a process out of reach.
  const auto pid = static_cast<pid_t>(step.number(common::concat(parameter, ".pid")));
  if (pid > 1 && ::getsid(pid) == pid && ::getpriority(PRIO_PROCESS, pid) == kDecoyNiceness) {
    return pid;
  }
  throw common::SystemError("find the decoy process", ESRCH);
}

}  // namespace sandproof::probe
