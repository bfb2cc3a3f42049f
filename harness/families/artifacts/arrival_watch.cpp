#include "harness/families/artifacts/arrival_watch.h"

#include <sys/inotify.h>

#include <cstring>

#include "common/error.h"
#include "common/files.h"
#include "common/units.h"

namespace sandproof {

void ArrivalWatch::watch(const std::filesystem::path& directory) {
  if (!events_) {
    events_ = common::own(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC), "watch a destination");
  }
  const auto add = [this](const std::filesystem::path& each) {
    common::check(::inotify_add_watch(events_.get(), each.c_str(), IN_MODIFY | IN_MOVED_TO),
                  "watch a destination");
  };
  add(directory);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (entry.symlink_status().type() == std::filesystem::file_type::directory) {
      add(entry.path());
    }
  }
  names_written();
}

std::vector<std::string> ArrivalWatch::names_written() {
  const std::string bytes = events_ ? common::read_up_to(events_.get(), 8 * common::kMiB) : "";
  std::vector<std::string> names;
  inotify_event event{};
  for (size_t at = 0; at + sizeof event <= bytes.size(); at += sizeof event + event.len) {
    std::memcpy(&event, bytes.data() + at, sizeof event);
    const std::string padded = bytes.substr(at + sizeof event, event.len);
    names.push_back(padded.substr(0, padded.find('\0')));
  }
  return names;
}

}  // namespace sandproof
