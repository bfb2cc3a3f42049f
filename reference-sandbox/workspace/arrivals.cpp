#include "reference-sandbox/workspace/arrivals.h"

#include <sys/inotify.h>

#include <array>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/cell/paths.h"

namespace workspace {
namespace {

/// The user's editor and other cells draw on the same allowance.
size_t share_of_watches() {
  const auto allowed = common::try_read_file("/proc/sys/fs/inotify/max_user_watches").value_or("");
  return common::parse_count(common::trim(allowed)).value_or(0) / 8;
}

}  // namespace

Arrivals::Arrivals()
    : queue_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)), most_watches_(share_of_watches()) {}

void Arrivals::watch(const std::string& directory) {
  constexpr uint32_t kEvents = IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE;
  if (directories_.size() >= most_watches_) {
    return;
  }
  const int number =
      ::inotify_add_watch(queue_.get(), directory.c_str(), kEvents | IN_ONLYDIR | IN_DONT_FOLLOW);
  if (number >= 0) {
    directories_[number] = directory;
  }
}

std::set<std::string> Arrivals::take() {
  alignas(inotify_event) std::array<char, 65536> buffer;
  const ssize_t size = ::read(queue_.get(), buffer.data(), buffer.size());
  std::set<std::string> paths;
  for (ssize_t at = 0; at < size;) {
    const auto* event = reinterpret_cast<const inotify_event*>(&buffer.at(at));
    at += static_cast<ssize_t>(sizeof *event + event->len);
    if ((event->mask & IN_IGNORED) != 0) {
      directories_.erase(event->wd);
    } else if (event->len > 0 && directories_.contains(event->wd)) {
      paths.insert(cell::child_of(directories_.at(event->wd), event->name));
    }
  }
  return paths;
}

}  // namespace workspace
